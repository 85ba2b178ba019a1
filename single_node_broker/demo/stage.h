#ifndef KMIRROR_SINGLE_NODE_BROKER_DEMO_STAGE_H_
#define KMIRROR_SINGLE_NODE_BROKER_DEMO_STAGE_H_

// What the demo's stories are told with: brokers, a directory for them, and a narrator.
#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "kmirror/single_node_broker/broker.h"
#include "kmirror/single_node_broker/demo/cluster.h"

namespace kmirror::demo {

// A new directory under $TMPDIR, which goes when this does.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

// An embedded broker on a free loopback port, and a client of it.
class Site final : private Observer {
 public:
  explicit Site(const std::filesystem::path& directory, broker::BrokerOptions options = {});

  // It comes back with its data, on another port.
  void Start();
  void Stop();

  std::string address() const { return broker_->address().ToString(); }
  Cluster& client() { return *client_; }
  disk::DiskStore& store() { return broker_->store(); }
  // By its mirrors, in total.
  int64_t bytes_fetched() const { return bytes_fetched_; }

 private:
  void Count(const std::string& mirror, Event event, int64_t amount) override;

  std::atomic<int64_t> bytes_fetched_ = 0;
  broker::BrokerOptions options_;
  std::unique_ptr<broker::Broker> broker_;
  std::optional<Cluster> client_;
};

// Waits for one call of the store.
template <typename T, typename Call>
T Await(Call call) {
  std::promise<Result<T>> promise;
  std::future<Result<T>> result = promise.get_future();
  call([promise = std::move(promise)](Result<T> answer) mutable {
    promise.set_value(std::move(answer));
  });
  return Must(result.get());
}

void Step(absl::string_view title);
void Tell(absl::string_view line);
// Shows the command that does what the demo does next.
void TellCommand(const Site& site, absl::string_view arguments);
// Says that `claim` is true, or throws.
void Check(bool holds, absl::string_view claim);

// Makes the next wait throw. Safe in a signal handler.
void Interrupt();

// Whether `done` came true within the time.
bool Poll(absl::Duration time, const std::function<bool()>& done);

// Waits until every partition of the mirror is `ready`. Otherwise throws, and names one that is
// not.
using PartitionTest = std::function<bool(const TopicPartition&, const wire::DescribedPartition&)>;
void AwaitPartitions(Site& site, const std::string& mirror, const PartitionTest& ready);

// As kafka-cluster-mirrors --stop, which waits until the partitions are writable.
void StopMirror(Site& site, const std::string& mirror);
// The same with --drain.
void DrainMirror(Site& site, const std::string& mirror);

// Its state, and what holds it up.
std::string Summary(const TopicPartition& partition, const wire::DescribedPartition& described);

}  // namespace kmirror::demo

#endif  // KMIRROR_SINGLE_NODE_BROKER_DEMO_STAGE_H_
