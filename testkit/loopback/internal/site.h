// A single-node broker, and what outlives its crashes: its port, its files and its links' faults.
#ifndef KMIRROR_TESTKIT_LOOPBACK_INTERNAL_SITE_H_
#define KMIRROR_TESTKIT_LOOPBACK_INTERNAL_SITE_H_

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "absl/status/statusor.h"
#include "kmirror/single_node_broker/broker.h"
#include "kmirror/single_node_broker/requests/node.h"
#include "kmirror/testkit/loopback/cluster.h"
#include "kmirror/testkit/loopback/internal/links.h"

namespace kmirror::testkit::model {

// Safe from any thread.
class Site final : private Observer {
 public:
  static absl::StatusOr<std::unique_ptr<Site>> Start(LoopbackOptions options);

  Site(const Site&) = delete;
  Site& operator=(const Site&) = delete;
  ~Site() override;

  const std::string& name() const { return options_.disk.cluster_id; }
  const std::string& address() const { return address_; }
  absl::Duration timeout() const { return timeout_; }
  Links& links() { return links_; }

  void Crash();
  absl::Status Restart();

  // Runs `function`, which gives a Status or a StatusOr, on the broker's loop. Neither a request
  // nor the engine runs meanwhile. The store has threads of its own, so it may wait for that.
  template <typename Function>
  std::invoke_result_t<Function, broker::Node&> Run(Function function) {
    const std::lock_guard lock(mutex_);
    if (!broker_) return absl::UnavailableError("cluster " + name() + " has crashed");
    std::optional<std::invoke_result_t<Function, broker::Node&>> result;
    broker_->Run([&](broker::Node& node) { result.emplace(function(node)); });
    return *std::move(result);
  }

 private:
  Site(broker::BrokerOptions options, absl::Duration timeout);

  absl::Status ReservePort();
  void Log(Severity severity, absl::string_view message) override;

  broker::BrokerOptions options_;
  const absl::Duration timeout_;
  const bool traces_;
  int reservation_ = -1;
  std::string address_;
  Links links_;

  std::mutex mutex_;
  std::unique_ptr<SourceClientFactory> sources_;
  // Null while it is down.
  std::unique_ptr<broker::Broker> broker_;
};

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_LOOPBACK_INTERNAL_SITE_H_
