// One whole world: clusters whose brokers run the in-memory host, and the checker that watches
// them.
#ifndef KMIRROR_TESTKIT_INTERNAL_UNIVERSE_H_
#define KMIRROR_TESTKIT_INTERNAL_UNIVERSE_H_

#include <cstdint>
#include <memory>

#include "kmirror/testkit/internal/checker/checker.h"
#include "kmirror/testkit/internal/cluster/network.h"
#include "kmirror/testkit/internal/host/admin_calls.h"
#include "kmirror/testkit/internal/host/interfaces.h"

namespace kmirror::testkit::model {

// A base class, so that these are made before the Network and destroyed after it.
struct Surroundings {
  explicit Surroundings(uint64_t seed) : environment(seed), judge(environment) {}

  Environment environment;
  Checker judge;
  LogRecorder log_recorder;
};

class Universe : private Surroundings, public Network {
 public:
  explicit Universe(uint64_t seed)
      : Surroundings(seed),
        Network(environment, judge,
                {MakeRecordedLogStore, MakeMetadataLog, MakeStateLog, MakeSyncTarget,
                 MakeSourceClientFactory, MakeAdminService}) {}

  Checker& checker() { return judge; }
  LogRecorder& recorder() { return log_recorder; }

 private:
  static std::unique_ptr<LogStore> MakeRecordedLogStore(Process& process) {
    return MakeLogStore(process, static_cast<Universe&>(process.cluster().network()).recorder());
  }
};

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_UNIVERSE_H_
