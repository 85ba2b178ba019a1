#include "kmirror/testkit/simulator/internal/exactly_once/reports.h"

#include <algorithm>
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

// Unset until it shows the stop, and every partition as writable. Only then is the report final.
std::optional<wire::DescribedMirror> DescribeStopped(Stage& stage, const Edge& edge) {
  using Response = wire::DescribeClusterMirrorsResponse;
  const auto answer = std::make_shared<std::optional<absl::StatusOr<Response>>>();
  edge.cluster->AnyLiveBroker()->process()->admin()->Call(
      wire::DescribeClusterMirrorsRequest{.mirror_names = std::vector{edge.mirror}}, AllowAll,
      [answer](absl::StatusOr<Response> response) { *answer = std::move(response); });
  stage.universe().RunUntil([&] { return answer->has_value(); }, 60 * model::kSecond);
  if (!answer->has_value() || !(*answer)->ok()) return std::nullopt;
  wire::DescribedMirror& mirror = (*answer)->value().mirrors.at(0);
  for (const wire::DescribedTopic& topic : mirror.topics) {
    if (topic.desired_state != "STOPPED") return std::nullopt;
    if (!std::ranges::all_of(topic.partitions, &wire::DescribedPartition::writable))
      return std::nullopt;
  }
  return std::move(mirror);
}

}  // namespace

std::vector<std::string> DoubtsOf(Stage& stage, const Edge& edge) {
  std::optional<wire::DescribedMirror> mirror;
  const auto described = [&] { return (mirror = DescribeStopped(stage, edge)).has_value(); };
  std::vector<std::string> doubts;
  if (!stage.RunUntil(described, 200 * model::kMillisecond, 60 * model::kSecond)) {
    stage.universe().checker().Report("P5", "no describe shows that ", edge.mirror, " has stopped");
    return doubts;
  }
  for (const wire::DescribedTopic& topic : mirror->topics) {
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
