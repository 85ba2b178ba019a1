#include "kmirror/testkit/loopback/internal/logs.h"

#include <algorithm>
#include <memory>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/adapters/disk/internal/files/try.h"
#include "kmirror/wire/internal/text/quote.h"
#include "kmirror/wire/record_batch.h"

namespace kmirror::testkit::model {
namespace {

// The engine may have asked for a new epoch just before. The store takes such calls in order.
absl::Status AwaitEarlierChanges(broker::Node& node) {
  return Await(node.store.metadata(), &MetadataLog::DescribeTopics, {}).status();
}

}  // namespace

absl::StatusOr<Leadership> FindLeadership(broker::Node& node, const TopicPartition& partition) {
  TRY(AwaitEarlierChanges(node));
  const std::shared_ptr<const disk::Topic> topic = node.store.metadata().FindTopic(partition.topic);
  if (topic && partition.partition >= 0 && partition.partition < topic->partition_count()) {
    return topic->leadership(partition.partition);
  }
  return absl::NotFoundError(absl::StrCat("cluster ", node.store.cluster_id(), " has no partition ",
                                          kmirror::internal::Quote(partition.ToString())));
}

absl::StatusOr<LogDescription> DescribeLog(broker::Node& node, const TopicPartition& partition) {
  TRY_ASSIGN(const Leadership leadership, FindLeadership(node, partition));
  return Await(node.store.logs(), &LogStore::Describe, leadership);
}

absl::StatusOr<LogDescriptions> DescribeLogs(broker::Node& node) {
  TRY(AwaitEarlierChanges(node));
  LogDescriptions logs;
  for (const std::shared_ptr<const disk::Topic>& topic : node.store.metadata().Topics()) {
    for (int32_t index = 0; index < topic->partition_count(); ++index) {
      const Leadership leadership = topic->leadership(index);
      TRY_ASSIGN(logs[leadership.partition],
                 Await(node.store.logs(), &LogStore::Describe, leadership));
    }
  }
  return logs;
}

absl::Status RaiseEpoch(broker::Node& node, const TopicPartition& partition) {
  TRY_ASSIGN(const Leadership leadership, FindLeadership(node, partition));
  const EpochBump bump = {leadership, leadership.epoch + 1};
  TRY_ASSIGN(const std::vector<absl::Status> raised,
             Await(node.store.metadata(), &MetadataLog::RaiseLeaderEpochs, {bump}));
  return raised.front();
}

absl::StatusOr<Offset> DropTail(broker::Node& node, const TopicPartition& partition,
                                Offset offset) {
  LogStore& logs = node.store.logs();
  TRY_ASSIGN(const Leadership leadership, FindLeadership(node, partition));
  TRY_ASSIGN(const LogDescription log, Await(logs, &LogStore::Describe, leadership));
  if (offset < log.start || offset > log.end) {
    return absl::InvalidArgumentError(absl::StrCat("offset ", offset.value(), " is not in ",
                                                   partition.ToString(), ", which runs from ",
                                                   log.start.value(), " to ", log.end.value()));
  }
  TRY_ASSIGN(const absl::Cord first, Await(logs, &LogStore::Read, {leadership, offset, 1}));
  for (const wire::BatchHeader& batch : wire::ScanHeaders(first, wire::CrcCheck::kSkip)) {
    offset = std::clamp(batch.base_offset, log.start, offset);
  }
  // A write that waits for a synchronous mirror must not be acknowledged once it is lost.
  TRY(Await(logs, &LogStore::SetAckLimit, {.leadership = leadership, .refuses = true}));
  TRY(Await(logs, &LogStore::Cut, {leadership, log.end, offset}));
  return offset;
}

}  // namespace kmirror::testkit::model
