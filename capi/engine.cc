// The functions of kmirror_engine.
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/capi/internal/boundary.h"
#include "kmirror/capi/internal/catalog_entries.h"
#include "kmirror/capi/internal/command.h"
#include "kmirror/capi/internal/hosted_engine.h"
#include "kmirror/capi/internal/reply.h"
#include "kmirror/capi/internal/values.h"
#include "kmirror/capi/kmirror.h"
#include "kmirror/wire/admin_carrier.h"

namespace kmirror::capi {
namespace {

// Calls `act` with what `read` makes of the arguments, unless there is a mistake in them.
template <typename Read, typename Act>
kmirror_code WithEngine(const kmirror_engine* engine, Read read, Act act) {
  return Checked([&](Input& in) {
    in.Require(engine != nullptr, "the engine is null");
    auto value = read(in);
    if (in.status().ok()) act(std::move(value));
    return in.status();
  });
}

void HandleAdmin(HostedEngine& engine, wire::AdminCarrier request,
                 const kmirror_admin_caller& caller) {
  const auto may = [caller](Acl::Operation operation, Acl::Resource resource,
                            absl::string_view name) {
    return caller.allows(caller.context, static_cast<int8_t>(operation),
                         static_cast<int8_t>(resource), ToC(name));
  };
  Reply<kmirror_slice> reply(caller.answer, caller.context);
  auto send = [reply = std::move(reply)](wire::AdminCarrier response) mutable {
    reply.Send(KMIRROR_OK, ToC(wire::EncodeCarrier(std::move(response))));
  };
  Submit([&] { engine.admin().Handle(std::move(request), may, std::move(send)); });
}

void RunCommand(HostedEngine& engine, const Command& command, Reply<kmirror_slice> reply) {
  auto send = [reply = std::move(reply)](const Outcome& outcome) mutable {
    reply.Send(outcome.code, ToC(outcome.message));
  };
  Submit([&] { Run(command, engine.admin(), std::move(send)); });
}

using MetricsReply = Reply<const kmirror_metric*, size_t>;

void SendMetrics(const std::vector<Metric>& metrics, MetricsReply& reply) {
  Scratch scratch;
  const std::vector<kmirror_metric> views = Map(metrics, [&](const Metric& metric) {
    const auto& labels = scratch.Keep(EachToC(metric.labels));
    return kmirror_metric{.name = ToC(metric.name),
                          .labels = labels.data(),
                          .label_count = labels.size(),
                          .jmx_name = ToC(metric.jmx_name),
                          .help = ToC(metric.help),
                          .counter = metric.kind == Metric::Kind::kCounter,
                          .value = metric.value};
  });
  reply.Send(KMIRROR_OK, views.data(), views.size());
}

void CollectMetrics(HostedEngine& engine, MetricsReply reply) {
  auto send = [reply = std::move(reply)](const std::vector<Metric>& metrics) mutable {
    SendMetrics(metrics, reply);
  };
  Submit([&] { engine.CollectMetrics(std::move(send)); });
}

std::string MirrorName(Input& in, kmirror_slice mirror) {
  std::string name = in.Text(mirror);
  in.Require(IsLegalName(name), "a mirror's name is not legal");
  return name;
}

}  // namespace
}  // namespace kmirror::capi

using kmirror::capi::Checked;
using kmirror::capi::FromC;
using kmirror::capi::Guard;
using kmirror::capi::Input;
using kmirror::capi::MirrorName;
using kmirror::capi::WithEngine;

kmirror_code kmirror_engine_create(const kmirror_host* host, kmirror_engine** engine) {
  return Guard([&] {
    if (engine == nullptr) return absl::InvalidArgumentError("the place for the engine is null");
    *engine = nullptr;
    absl::StatusOr<kmirror::capi::HostConfig> config = kmirror::capi::ReadHostConfig(host);
    if (!config.ok()) return config.status();
    auto created = std::make_unique<kmirror_engine>(*std::move(config));
    absl::Status started = created->Start();
    if (started.ok()) *engine = created.release();
    return started;
  });
}

kmirror_code kmirror_engine_destroy(kmirror_engine* engine) {
  return Guard([&] {
    if (engine != nullptr && engine->OnOwnThread()) {
      return absl::InvalidArgumentError("an engine cannot be destroyed on its own thread");
    }
    delete engine;
    return absl::OkStatus();
  });
}

kmirror_code kmirror_engine_on_catalog(kmirror_engine* engine, const kmirror_catalog* catalog) {
  return WithEngine(
      engine, [&](Input& in) { return in.Require(catalog != nullptr, "the catalog is null"); },
      [&](bool /*given*/) { engine->OnCatalog(catalog->value); });
}

kmirror_code kmirror_engine_on_leadership(kmirror_engine* engine,
                                          const kmirror_leadership* leadership) {
  return WithEngine(
      engine,
      [&](Input& in) {
        return in.Require(leadership != nullptr, "the leadership is null") ? FromC(in, *leadership)
                                                                           : kmirror::Leadership();
      },
      [&](kmirror::Leadership value) { engine->engine().OnLeadership(std::move(value)); });
}

kmirror_code kmirror_engine_on_leadership_lost(kmirror_engine* engine,
                                               kmirror_partition partition) {
  return WithEngine(
      engine, [&](Input& in) { return FromC(in, partition); },
      [&](kmirror::TopicPartition value) { engine->engine().OnLeadershipLost(std::move(value)); });
}

kmirror_code kmirror_engine_on_committed(kmirror_engine* engine, kmirror_partition partition,
                                         int64_t committed_end) {
  return WithEngine(
      engine,
      [&](Input& in) {
        in.Require(committed_end >= 0, "the committed end is negative");
        return FromC(in, partition);
      },
      [&](kmirror::TopicPartition value) {
        engine->engine().OnCommitted(std::move(value), kmirror::Offset(committed_end));
      });
}

kmirror_code kmirror_engine_on_sync_role(kmirror_engine* engine, kmirror_slice mirror,
                                         bool syncing) {
  return WithEngine(
      engine, [&](Input& in) { return MirrorName(in, mirror); },
      [&](std::string name) { engine->engine().OnSyncRole(std::move(name), syncing); });
}

kmirror_code kmirror_engine_on_rate_share(kmirror_engine* engine, kmirror_slice mirror,
                                          double share) {
  return WithEngine(
      engine,
      [&](Input& in) {
        in.Require(share > 0 && share <= 1, "a share must be above 0 and at most 1");
        return MirrorName(in, mirror);
      },
      [&](std::string name) { engine->engine().OnRateShare(std::move(name), share); });
}

kmirror_code kmirror_engine_command(kmirror_engine* engine, const kmirror_command* command,
                                    void (*done)(void* context, kmirror_code code,
                                                 kmirror_slice message),
                                    void* context) {
  return WithEngine(
      engine,
      [&](Input& in) {
        in.Require(done != nullptr, "the function is null");
        return FromC(in, command);
      },
      [&](const kmirror::capi::Command& value) {
        kmirror::capi::RunCommand(*engine, value, {done, context});
      });
}

kmirror_code kmirror_engine_handle_admin(kmirror_engine* engine, kmirror_slice request,
                                         const kmirror_admin_caller* caller) {
  return Checked([&](Input& in) {
    in.Require(engine != nullptr, "the engine is null");
    const kmirror_admin_caller sender = in.Sized(
        caller, "kmirror_admin_caller", offsetof(kmirror_admin_caller, answer) + sizeof(void*));
    in.Require(sender.allows != nullptr && sender.answer != nullptr,
               "kmirror_admin_caller needs both of its functions");
    absl::StatusOr<kmirror::wire::AdminCarrier> carrier =
        kmirror::wire::DecodeCarrier(in.View(request));
    if (!in.status().ok()) return in.status();
    if (!carrier.ok()) return carrier.status();
    kmirror::capi::HandleAdmin(*engine, *std::move(carrier), sender);
    return absl::OkStatus();
  });
}

kmirror_code kmirror_engine_collect_metrics(kmirror_engine* engine,
                                            void (*done)(void* context, kmirror_code code,
                                                         const kmirror_metric* metrics,
                                                         size_t count),
                                            void* context) {
  return WithEngine(
      engine, [&](Input& in) { return in.Require(done != nullptr, "the function is null"); },
      [&](bool /*given*/) { kmirror::capi::CollectMetrics(*engine, {done, context}); });
}
