#include "kmirror/testkit/internal/host/call_faults.h"

#include "kmirror/testkit/internal/cluster/network.h"

namespace kmirror::testkit::model {
namespace {

// The simulator's crashes end by themselves.
void CrashForAWhile(Broker& broker) {
  Environment& env = broker.cluster().env();
  broker.Crash(&env.random());
  env.scheduler().After(env.random().Between(kMillisecond, kSecond), nullptr,
                        [&broker] { broker.Start(); });
}

}  // namespace

absl::Status ReadFault(Environment& env) {
  if (env.random().Chance(env.faults().refused)) return RetriableError("injected: busy");
  if (env.random().Chance(env.faults().broken)) return CorruptError("injected: bad disk");
  return absl::OkStatus();
}

Fate BeforeMutation(Broker& broker, const Lane* lane, Mutation mutation) {
  Cluster& cluster = broker.cluster();
  Environment& env = cluster.env();
  ++cluster.mutations[mutation];
  // The hook may replace itself.
  if (const std::shared_ptr<MutationHook> hook = cluster.mutation_hook; hook && *hook) {
    absl::Status error = (*hook)(broker.id(), mutation);
    if (!error.ok()) return {IsOutcomeUnknown(error), std::move(error)};
  }
  Fate fate{.error = ReadFault(env)};
  fate.happens = fate.error.ok();
  if (!lane->ended && env.random().Chance(env.faults().crash)) {
    CrashForAWhile(broker);
    fate = {false, OutcomeUnknownError("injected: crash")};
  } else if (env.random().Chance(env.faults().outcome_unknown)) {
    env.Count(Probe::kOutcomeUnknown);
    fate = {env.random().Chance(0.6), OutcomeUnknownError("injected: timed out")};
  }
  if (!fate.error.ok()) {
    env.Trace(broker, ' ', Name(mutation), fate.happens ? " happens, but gets " : " gets ",
              fate.error);
  }
  return fate;
}

void AfterMutation(Broker& broker, const Lane* lane) {
  if (lane->ended) return;
  Cluster& cluster = broker.cluster();
  Environment& env = cluster.env();
  const bool crash_is_due = cluster.mutations_until_crash == 1;
  if (cluster.mutations_until_crash > 0) --cluster.mutations_until_crash;
  if (crash_is_due) {
    broker.Crash();
  } else if (env.random().Chance(env.faults().crash)) {
    CrashForAWhile(broker);
  }
}

}  // namespace kmirror::testkit::model
