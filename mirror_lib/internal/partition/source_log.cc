#include "kmirror/internal/partition/source_log.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/epoch/fencing.h"
#include "kmirror/internal/context/terminal_error.h"

namespace kmirror::internal {
namespace {

// A broker that has just started, or is cut off, gives stale metadata for a while.
constexpr absl::Duration kDoubtMin = absl::Seconds(5);

}  // namespace

absl::Status SourceLog::CheckIdentity(const DescribedTopic& described) const {
  const std::string& cluster_id = mirror_.record().source_cluster_id;
  if (described.cluster_id != cluster_id) {
    if (described.cluster_id.empty()) return RetriableError("the source gives no cluster id");
    return TerminalError(absl::StrCat("the source's cluster id has changed from ", cluster_id,
                                      " to ", described.cluster_id));
  }
  const TopicId& expected = mirror_.topic(leadership_).source_id;
  const TopicId& found = described.topic.id;
  if (expected.known() && found.known() && found != expected) {
    return TerminalError(absl::StrCat("the source topic was recreated: its topic id changed from ",
                                      expected.ToString(), " to ", found.ToString()));
  }
  return absl::OkStatus();
}

Task<SourceLog::Location> SourceLog::Find() {
  const auto described = co_await mirror_.source_calls->DescribeTopic(leadership_.partition.topic);
  if (!described.ok()) co_return SourceError(described.status());
  if (absl::Status same = CheckIdentity(**described); !same.ok()) co_return same;

  const SourceTopic& topic = (*described)->topic;
  const auto index = static_cast<size_t>(leadership_.partition.partition);
  if (topic.error != ErrorCode::kNone && topic.error != ErrorCode::kUnknownTopicOrPartition) {
    co_return SourceError(KafkaError(topic.error));
  }
  if (index >= topic.leaders.size()) {
    co_return KafkaError(ErrorCode::kUnknownTopicOrPartition,
                         topic.leaders.empty() ? "the source topic was deleted"
                                               : "the source topic has no such partition");
  }
  if (!topic.leaders[index].broker.known()) {
    co_return RetriableError("the source partition has no leader");
  }
  Location found{topic.leaders[index], topic.id, (*described)->abilities.ends_epochs};
  // Ours must stay above such an epoch, but nothing may take it for a sign that no leader changed.
  if (!found.ends_epochs) NoteEpoch(std::exchange(found.leader.epoch, kNoEpoch));
  // Only the epoch shows that the follower has dropped what an earlier leader gave it.
  if (index < topic.nearer_followers.size() && found.leader.epoch.known() &&
      found.leader.epoch >= highest_epoch_) {
    found.follower = topic.nearer_followers[index];
  }
  co_return found;
}

Task<> SourceLog::Connect() {
  const Result<Location> found = co_await Find();
  if (ErrorCodeOf(found.status()) == ErrorCode::kUnknownTopicOrPartition) {
    co_return Doubt(found.status().message());
  }
  if (!found.ok()) {
    ForgetDoubt();
    co_return found.status();
  }

  const LeaderEpoch advertised = found->leader.epoch;
  NoteEpoch(advertised);
  const bool hinted = hint_.broker.known() && advertised.known() && hint_.epoch > advertised;
  leader_ = hinted ? hint_.broker : found->leader.broker;
  follower_ = found->follower;
  topic_id_ = found->topic_id;
  ends_epochs_ = found->ends_epochs;
  current_epoch_ = advertised.known() ? highest_epoch_ : kNoEpoch;

  if (!advertised.known() && highest_epoch_.known()) {
    CO_ASSIGN(const std::strong_ordering order, CompareLeaderEpoch(highest_epoch_));
    if (order < 0) {
      co_return Doubt(absl::StrCat("the source topic was recreated: its leader epoch fell below ",
                                   highest_epoch_.value()));
    }
  }
  const Result<Offset> start = co_await AskStartIn(current_epoch_);
  if (ErrorCodeOf(start.status()) == ErrorCode::kUnknownLeaderEpoch && !topic_id_.known() &&
      advertised < current_epoch_) {
    co_return Doubt(absl::StrCat("the source topic was recreated: its leader epoch fell from ",
                                 current_epoch_.value(), " to ", advertised.value()));
  }
  ForgetDoubt();
  if (!start.ok()) co_return Refused(start.status());
  if (!start->known() || *start > kOffsetMax) {
    co_return RetriableError(absl::StrCat("the source gives a log start of ", start->value()));
  }
  start_ = *start;
  co_return absl::OkStatus();
}

Future<Result<Offset>> SourceLog::AskStartIn(LeaderEpoch fence) const {
  return mirror_.source_calls->LogStart(leader_, {leadership_.partition, topic_id_, fence});
}

// Terminal only once it has held for a whole interval.
absl::Status SourceLog::Doubt(absl::string_view why) {
  if (!doubted_since_) doubted_since_ = mirror_.Now();
  const absl::Duration patience =
      std::max(mirror_.engine.options().metadata_refresh_interval, kDoubtMin);
  if (mirror_.Now() - *doubted_since_ < patience) {
    return RetriableError(absl::StrCat("it seems that ", why));
  }
  ForgetDoubt();
  return TerminalError(why);
}

absl::Status SourceLog::Refused(const absl::Status& status) {
  // Metadata can lag behind the leader for long, above all before Kafka 2.4.
  if (ErrorCodeOf(status) == ErrorCode::kFencedLeaderEpoch && current_epoch_.known()) {
    NoteEpoch(epoch::AboveBoth(current_epoch_, kNoEpoch, 1));
  }
  return SourceError(status);
}

}  // namespace kmirror::internal
