// Where hooks and faults strike an engine's calls to its host.
#ifndef KMIRROR_TESTKIT_INTERNAL_HOST_CALL_FAULTS_H_
#define KMIRROR_TESTKIT_INTERNAL_HOST_CALL_FAULTS_H_

#include <utility>

#include "kmirror/testkit/hooks.h"
#include "kmirror/testkit/internal/environment/environment.h"

namespace kmirror::testkit::model {

class Broker;

// What becomes of one call.
struct Fate {
  bool happens = true;
  // Unless it is OK, the answer in place of the real one.
  absl::Status error;
};

// Either may crash the broker. `lane` is that of the caller's process, which may have ended.
Fate BeforeMutation(Broker& broker, const Lane* lane, Mutation mutation);
void AfterMutation(Broker& broker, const Lane* lane);

// Runs `effect`, unless its fate forbids that.
template <typename T, typename Effect>
Result<T> Mutate(Broker& broker, const Lane* lane, Mutation mutation, const Effect& effect) {
  const Fate fate = BeforeMutation(broker, lane, mutation);
  if (!fate.happens) return fate.error;
  Result<T> result = effect();
  AfterMutation(broker, lane);
  if (!fate.error.ok()) return fate.error;
  return result;
}

// The fault of a call that changes nothing; usually OK.
absl::Status ReadFault(Environment& env);

// Completes `done` on that lane, after a message's delay.
template <typename R>
void Reply(Environment& env, Lane* lane, absl::AnyInvocable<void(R) &&> done, R result) {
  env.scheduler().After(env.Latency(), lane,
                        [done = std::move(done), result = std::move(result)]() mutable {
                          std::move(done)(std::move(result));
                        });
}

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_HOST_CALL_FAULTS_H_
