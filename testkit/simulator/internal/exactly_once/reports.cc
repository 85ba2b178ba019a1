#include "kmirror/testkit/simulator/internal/exactly_once/reports.h"

#include <memory>
#include <optional>
#include <utility>

#include "kmirror/admin_service.h"
#include "kmirror/audit/salvage.h"

namespace kmirror::testkit::simulator {
namespace {

audit::Channel ChannelTo(Stage& stage, model::Cluster& cluster) {
  const auto send = [&](wire::AdminCarrier request) -> absl::StatusOr<wire::AdminCarrier> {
    const auto response = std::make_shared<std::optional<wire::AdminCarrier>>();
    cluster.AnyLiveBroker()->process()->admin()->Handle(
        std::move(request), AllowAll,
        [response](wire::AdminCarrier given) { *response = std::move(given); });
    stage.universe().RunUntil([&] { return response->has_value(); }, 60 * model::kSecond);
    if (!response->has_value()) return absl::CancelledError("the broker did not answer");
    return **response;
  };
  return {send, [&stage](absl::Duration pause) { stage.RunFor(absl::ToInt64Microseconds(pause)); }};
}

}  // namespace

std::vector<std::string> DoubtsOf(Stage& stage, const Edge& edge) {
  using Response = wire::DescribeClusterMirrorsResponse;
  const auto answer = std::make_shared<std::optional<absl::StatusOr<Response>>>();
  // A broker that has yet to hear of the plan describes no rollback.
  edge.cluster->DeliverAllNews();
  edge.cluster->AnyLiveBroker()->process()->admin()->Call(
      wire::DescribeClusterMirrorsRequest{.mirror_names = std::vector{edge.mirror}}, AllowAll,
      [answer](absl::StatusOr<Response> response) { *answer = std::move(response); });
  stage.universe().RunUntil([&] { return answer->has_value(); }, 60 * model::kSecond);
  if (!answer->has_value() || !(*answer)->ok()) {
    stage.universe().checker().Report("progress", "a describe of ", edge.mirror, " fails");
    return {};
  }
  std::vector<std::string> doubts;
  for (const wire::DescribedTopic& topic : (*answer)->value().mirrors.at(0).topics) {
    if (!topic.rollback) continue;
    doubts.insert(doubts.end(), topic.rollback->doubts.begin(), topic.rollback->doubts.end());
  }
  return doubts;
}

std::set<RecordId> StrandedIn(Stage& stage, model::Cluster& cluster) {
  const audit::Channel channel = ChannelTo(stage, cluster);
  const absl::StatusOr<audit::TailList> list = audit::ListTails(channel);
  absl::Status status = list.status();
  std::set<RecordId> stranded;
  for (size_t i = 0; status.ok() && i < list->tails.size(); ++i) {
    const wire::DescribedTail& tail = list->tails[i];
    const TopicPartition partition{tail.name.topic_name, tail.name.partition_index};
    status = audit::ExportTail(channel, tail, [&](const audit::SalvagedRecord& salvaged) {
      const wire::Record& record = salvaged.record;
      if (salvaged.stranded) stranded.emplace(partition, record.offset, record.timestamp_ms);
      return absl::OkStatus();
    });
  }
  if (!status.ok()) {
    stage.universe().checker().Report("P11", "a backup of ", cluster.name(),
                                      " cannot be salvaged: ", status);
  }
  return stranded;
}

}  // namespace kmirror::testkit::simulator
