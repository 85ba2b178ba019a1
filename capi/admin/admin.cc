// The functions of kmirror_admin.
#include <cstddef>
#include <memory>
#include <optional>
#include <utility>

#include "kmirror/capi/admin/internal/engine_client.h"
#include "kmirror/capi/admin/internal/request.h"
#include "kmirror/capi/admin/internal/run.h"
#include "kmirror/capi/admin/kmirror_admin.h"
#include "kmirror/capi/internal/boundary.h"
#include "kmirror/capi/internal/hosted_engine.h"
#include "kmirror/cli/session/connect.h"

// It never changes, and each action gets a client of its own, so actions need no lock.
// NOLINTNEXTLINE(readability-identifier-naming)
struct kmirror_admin {
  // Unset for a cluster that is reached by `settings`.
  std::optional<kmirror::capi::EngineClient> engine;
  kmirror::cli::Config settings;
};

namespace kmirror::capi {
namespace {

absl::StatusOr<std::unique_ptr<client::AdminClient>> NewClient(const kmirror_admin& admin) {
  if (admin.engine) return std::make_unique<EngineClient>(*admin.engine);
  absl::StatusOr<cli::Connection> connection =
      cli::Connect({.given_by = cli::kBootstrapServersKey, .is_default = true}, admin.settings, {});
  if (!connection.ok()) return connection.status();
  return std::move(connection->client);
}

template <typename Read>
kmirror_code MakeAdmin(kmirror_admin** place, Read read) {
  return Guard([&] {
    if (place == nullptr) return absl::InvalidArgumentError("the place for the admin is null");
    *place = nullptr;
    Input in;
    kmirror_admin admin = read(in);
    // Making a client checks its settings, and does not connect.
    absl::Status status = in.status().ok() ? NewClient(admin).status() : in.status();
    if (status.ok()) *place = new kmirror_admin(std::move(admin));
    return status;
  });
}

}  // namespace
}  // namespace kmirror::capi

kmirror_code kmirror_admin_for_engine(kmirror_engine* engine, kmirror_admin** admin) {
  return kmirror::capi::MakeAdmin(admin, [&](kmirror::capi::Input& in) {
    kmirror_admin made;
    if (in.Require(engine != nullptr, "the engine is null")) made.engine.emplace(*engine);
    return made;
  });
}

kmirror_code kmirror_admin_for_cluster(const kmirror_setting* settings, size_t count,
                                       kmirror_admin** admin) {
  return kmirror::capi::MakeAdmin(admin, [&](kmirror::capi::Input& in) {
    return kmirror_admin{.settings = kmirror::capi::ReadConfig(in, settings, count)};
  });
}

void kmirror_admin_destroy(kmirror_admin* admin) { delete admin; }

kmirror_code kmirror_admin_run(const kmirror_admin* admin, const kmirror_admin_request* request,
                               const kmirror_admin_listener* listener) {
  namespace capi = kmirror::capi;
  return capi::Checked([&](capi::Input& in) {
    in.Require(admin != nullptr, "the admin is null");
    // Whichever cluster it is for, that one may be waiting for this engine.
    in.Require(!capi::HostedEngine::OnAnyEnginesThread(),
               "an action blocks, so it cannot run on an engine's thread");
    const kmirror_admin_listener hears = listener == nullptr
                                             ? kmirror_admin_listener{}
                                             : in.Sized(listener, "kmirror_admin_listener",
                                                        offsetof(kmirror_admin_listener, report));
    if (!in.status().ok()) return in.status();
    const absl::StatusOr<kmirror::cli::Options> options = capi::ReadRequest(request);
    if (!options.ok()) return options.status();
    const auto client = capi::NewClient(*admin);
    return client.ok() ? capi::RunForListener(*options, **client, hears) : client.status();
  });
}
