#include "kmirror/testkit/internal/host/tool_links.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "kmirror/admin_service.h"
#include "kmirror/testkit/internal/cluster/network.h"
#include "kmirror/wire/internal/admin_messages.h"

namespace kmirror::testkit::model {
namespace {

using ToolAnswer = std::shared_ptr<std::optional<wire::AdminCarrier>>;

ToolAnswer Deliver(Process& process, wire::AdminCarrier request, Micros delay) {
  auto answer = std::make_shared<std::optional<wire::AdminCarrier>>();
  process.env().scheduler().After(
      delay, process.lane(), [&process, request = std::move(request), answer] {
        process.admin()->Handle(request, AllowAll, [answer](wire::AdminCarrier response) {
          *answer = std::move(response);
        });
      });
  return answer;
}

// It stays with one broker, as a connection does.
zero_loss::Link LinkTo(Cluster& cluster) {
  const auto chosen = std::make_shared<const Broker*>();
  const auto send = [&cluster, chosen](wire::AdminCarrier request,
                                       absl::Duration wait) -> absl::StatusOr<wire::AdminCarrier> {
    if (!cluster.options().mirroring) return UnsupportedError("it has no cluster mirroring");
    if (*chosen == nullptr || !(*chosen)->running()) *chosen = cluster.AnyLiveBroker();
    if (*chosen == nullptr) return RetriableError("no broker is running");
    const Lane* lane = (*chosen)->process()->lane();
    const ToolAnswer answer =
        Deliver(*(*chosen)->process(), std::move(request), cluster.env().Latency());
    cluster.network().RunUntil([&] { return answer->has_value() || lane->ended; },
                               absl::ToInt64Microseconds(wait) + kCallTimeout);
    if (answer->has_value()) return **answer;
    *chosen = nullptr;
    return RetriableError("the broker did not answer");
  };
  return {send, [chosen] { *chosen = nullptr; }};
}

class MemoryAcls final : public zero_loss::SourceAcls {
 public:
  explicit MemoryAcls(Cluster& cluster) : cluster_(cluster) {}

  absl::StatusOr<Listing> List() override {
    if (!cluster_.options().authorizer) return UnsupportedError("it has no authorizer");
    if (cluster_.AnyLiveBroker() == nullptr) return RetriableError("no broker is running");
    return Listing{cluster_.name(), {cluster_.acls}};
  }

  absl::Status Create(const std::vector<Acl>& acls) override {
    absl::Status status = Delete(acls);
    if (status.ok()) cluster_.acls.insert(cluster_.acls.end(), acls.begin(), acls.end());
    return status;
  }

  absl::Status Delete(const std::vector<Acl>& acls) override {
    absl::Status status = List().status();
    for (size_t i = 0; status.ok() && i < acls.size(); ++i) std::erase(cluster_.acls, acls[i]);
    return status;
  }

 private:
  Cluster& cluster_;
};

}  // namespace

zero_loss::Clusters ToolLinksTo(Cluster& destination) {
  Network& network = destination.network();
  zero_loss::Clusters clusters{LinkTo(destination)};
  // Only to force it does a tool send this request to the cluster that it was pointed at.
  clusters.destination.send = [&destination, send = clusters.destination.send](
                                  wire::AdminCarrier request, absl::Duration wait) {
    if (request.request_number == wire::kAdminApi<wire::GuardTopicsRequest>.key) {
      destination.watcher().OnForced(destination);
    }
    return send(std::move(request), wait);
  };
  clusters.connect = [&network](const std::string& servers) -> absl::StatusOr<zero_loss::Source> {
    Cluster* source = network.FindCluster(servers.substr(0, servers.find(':')));
    if (source == nullptr) return RetriableError("the source cannot be reached");
    return zero_loss::Source{LinkTo(*source), std::make_shared<MemoryAcls>(*source)};
  };
  clusters.progress = [&network](const std::string& step) { network.env().Trace("TOOL: ", step); };
  clusters.now = [&network] { return absl::FromUnixMicros(network.env().now()); };
  clusters.sleep = [&network](absl::Duration pause) {
    network.RunUntil([] { return false; }, absl::ToInt64Microseconds(pause));
  };
  return clusters;
}

void SendAndForget(const Broker& broker, wire::AdminCarrier request, Micros delay) {
  Deliver(*broker.process(), std::move(request), delay);
}

}  // namespace kmirror::testkit::model
