// The actions that take both clusters: --switchover and --synchronous.

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "kmirror/cli/actions/actions.h"
#include "kmirror/cli/session/connect.h"
#include "kmirror/zero_loss/switchover.h"
#include "kmirror/zero_loss/synchronous.h"

namespace kmirror::cli {
namespace {

zero_loss::Link LinkTo(client::AdminClient& client) {
  return {[&client](wire::AdminCarrier request, absl::Duration wait) {
            return client.Exchange(std::move(request), wait);
          },
          [&client] { client.UseAnotherBroker(); }};
}

// Its line of progress goes with it, so print nothing while it lives.
class BothSides {
 public:
  explicit BothSides(const Session& session)
      : session_(session), progress_(session.NewProgress()) {}

  zero_loss::Clusters clusters() {
    const client::Clock& clock = session_.environment().clock;
    return {.destination = LinkTo(session_.client()),
            .connect = [this](const std::string& servers) { return ConnectSource(servers); },
            .timeout = session_.timeout(),
            .progress = [this](const std::string& step) { progress_.Show(step); },
            .now = clock.now,
            .sleep = clock.sleep};
  }

 private:
  absl::StatusOr<zero_loss::Source> ConnectSource(const std::string& servers) {
    const Environment& environment = session_.environment();
    absl::StatusOr<Connection> connection =
        Connect({servers, "the mirror's bootstrap.servers", /*is_default=*/true},
                session_.options().source_command_config, environment);
    if (!connection.ok()) return connection.status();
    auto acls = environment.connect_acls(connection->settings);
    if (!acls.ok()) return acls.status();
    client_ = std::move(connection->client);
    return zero_loss::Source{LinkTo(source_.emplace(*client_, session_.options(), environment)),
                             *std::move(acls)};
  }

  const Session& session_;
  Progress progress_;
  std::unique_ptr<client::AdminClient> client_;
  std::optional<Destination> source_;
};

zero_loss::SwitchoverOptions SwitchoverOptionsOf(const Options& options) {
  return {options.mirror.value_or(""), options.topics, options.reverse, options.unfenced,
          options.quiet_period};
}

}  // namespace

absl::Status SwitchOver(Session& session) {
  const Options& options = session.options();
  const auto run = options.dry_run ? zero_loss::PlanSwitchover : zero_loss::SwitchOver;
  const auto result = run(BothSides(session).clusters(), SwitchoverOptionsOf(options));
  if (!result.ok()) return result.status();
  session.Print(SwitchoverReport{*options.mirror, options.dry_run, *result});
  for (const std::string& warning : result->warnings) session.Warn(warning);
  return absl::OkStatus();
}

absl::Status AbortSwitchover(Session& session) {
  const Options& options = session.options();
  const auto run = options.force ? zero_loss::ForceReopen : zero_loss::AbortSwitchover;
  const auto topics = run(BothSides(session).clusters(), SwitchoverOptionsOf(options));
  if (!topics.ok()) return topics.status();
  session.Print(ClaimReport{ClaimReport::Change::kReopened, options.mirror.value_or(""), *topics});
  return absl::OkStatus();
}

absl::Status SetSynchronous(Session& session) {
  using enum ClaimReport::Change;
  const Options& options = session.options();
  const std::string mirror = options.mirror.value_or("");
  const auto turn_off =
      options.force ? zero_loss::ForceSynchronousOff : zero_loss::TurnSynchronousOff;
  const auto result = options.turn_on ? zero_loss::TurnSynchronousOn(BothSides(session).clusters(),
                                                                     {mirror, options.transactions})
                                      : turn_off(BothSides(session).clusters(), mirror);
  if (!result.ok()) return result.status();
  const ClaimReport::Change on = options.transactions ? kHeldWithTransactions : kHeld;
  session.Print(
      ClaimReport{options.turn_on ? on : kReleased, mirror, result->topics, result->warnings});
  for (const std::string& warning : result->warnings) session.Warn(warning);
  return absl::OkStatus();
}

}  // namespace kmirror::cli
