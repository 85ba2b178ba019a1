// A cluster of a C host's brokers, which its kmirror_harness starts, steers and stops.
#ifndef KMIRROR_CAPI_TESTKIT_INTERNAL_HOST_CLUSTER_H_
#define KMIRROR_CAPI_TESTKIT_INTERNAL_HOST_CLUSTER_H_

#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "kmirror/capi/internal/tokens.h"
#include "kmirror/capi/testkit/internal/stand_in.h"
#include "kmirror/capi/testkit/kmirror_contracts.h"

// The stand-ins that one cluster's brokers have created. Safe from any thread.
// NOLINTNEXTLINE(readability-identifier-naming)
struct kmirror_check {
 public:
  absl::Status Add(int32_t broker, std::shared_ptr<kmirror::capi::StandIn> stand_in);
  kmirror::capi::StandIns::ById Latest();

 private:
  std::mutex mutex_;
  kmirror::capi::StandIns::ById latest_;
  // A check may still refer to one that has been replaced.
  std::vector<std::shared_ptr<kmirror::capi::StandIn>> all_;
};

namespace kmirror::capi {

// It reports trouble as a GoogleTest failure.
class HostCluster final : public testkit::Harness {
 public:
  // Null if it has not started.
  static std::unique_ptr<HostCluster> Start(const kmirror_harness& functions);

  explicit HostCluster(const kmirror_harness& functions) : functions_(functions) {}
  ~HostCluster() override { Do("stop", functions_.stop); }

  void Run(absl::Duration time) override;
  absl::Duration patience() const override;

  const kmirror_harness& functions() const { return functions_; }
  StandIns& brokers() { return brokers_; }
  StandIn& broker(int32_t id) { return *check_.Latest().at(id); }
  StandIn& first() { return *check_.Latest().begin()->second; }

  // Calls one of the harness's functions, which must work, and waits for its answer.
  template <typename T, typename Function, typename... Arguments>
  Result<T> Get(const char* name, Function* function, Arguments... arguments) {
    Result<T> result = brokers_.CallOnce<T>([&](Callback<T> done) {
      Ask<T>(std::move(done), function, functions_.context, arguments...);
    });
    EXPECT_TRUE(testkit::internal::Succeeds(result)) << "of kmirror_harness." << name;
    return result;
  }

  template <typename Function, typename... Arguments>
  bool Do(const char* name, Function* function, Arguments... arguments) {
    return Get<void>(name, function, arguments...).ok();
  }

  // Each returns once that broker has been told that it leads.
  void Elect(const TopicPartition& partition, int32_t broker);
  void EnsureLeader(const TopicPartition& partition, int32_t broker);
  void CrashAndKeepLeader(const TopicPartition& partition);

 private:
  const kmirror_harness functions_;
  kmirror_check check_;
  StandIns brokers_{this, [this] { return check_.Latest(); }};
};

}  // namespace kmirror::capi

#endif  // KMIRROR_CAPI_TESTKIT_INTERNAL_HOST_CLUSTER_H_
