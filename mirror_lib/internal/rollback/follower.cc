#include "kmirror/internal/rollback/follower.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/sync/journal_setup.h"
#include "kmirror/wire/internal/protocol/coordinator_records.h"

namespace kmirror::internal {
namespace {

// Beside the probes' -1 and the fetchers' own numbers.
constexpr int32_t kFollowerChannel = -2;
// A transaction writes about six records to these logs, which need not be a fetch each. A stop may
// go back this much further.
constexpr absl::Duration kFollowerPace = absl::Milliseconds(100);
constexpr absl::Duration kLocatePause = absl::Milliseconds(250);
constexpr size_t kCoordinatorPartitionsMax = 10'000;

}  // namespace

// One run of fetches of one log. It begins with the last batch that is known, to see that the
// source still has the same log.
class Follower::Reader final : public FetchSink {
 public:
  Reader(Follower& follower, Fetcher& fetcher, BrokerId leader, SourcePartition source,
         Offset start)
      : follower_(follower),
        fetcher_(&fetcher),
        leader_(leader),
        source_(std::move(source)),
        followed_(follower.known_.logs.at(source_.partition)),
        next_(followed_.log.progress().last_offsets.begin),
        checked_(!next_.known()) {
    if (checked_) next_ = start;
    fetcher_->Update(*this, false);
  }
  ~Reader() override { Leave(); }

  bool attached() const { return fetcher_ != nullptr; }
  // A deposed leader may go on answering.
  void LeaveUnlessLedBy(const SourceLeader& leader) {
    const bool stale = leader.epoch.known() && leader.epoch < source_.current_epoch;
    if (!stale && leader.broker.known() && leader.broker != leader_) Leave();
  }
  void OnReplied(const Fetcher& fetcher, Instant now) {
    if (&fetcher == fetcher_ && level_) followed_.level_at = now;
  }

  std::optional<Position> position() const {
    if (!attached() || !was_level_) return std::nullopt;
    return Position{leader_, {source_, next_}, level_};
  }

  const TopicPartition& partition() const override { return source_.partition; }
  PartitionFetch NextFetch() const override { return {source_, next_}; }
  void OnMoved(Fetcher& fetcher) override { fetcher_ = &fetcher; }

  void OnFetchFailed(const absl::Status& status) override {
    follower_.trouble_ = absl::StrCat(partition().ToString(), ": ", status.message());
    Leave();
  }

  void OnFetched(const FetchedPartition& fetched, bool /*checks_divergence*/,
                 const std::shared_ptr<MemoryBudget::Pin>& /*pin*/) override {
    if (fetched.error == ErrorCode::kTopicAuthorizationFailed) {
      return OnFetchFailed(MayNotReadTransactionLogs());
    }
    if (fetched.error == ErrorCode::kOffsetOutOfRange) return BeginAnew("");
    if (fetched.error != ErrorCode::kNone) return OnFetchFailed(KafkaError(fetched.error));
    const Offset asked = next_;
    Take(fetched);
    if (!attached()) return;
    const bool was_level = std::exchange(level_, checked_ && next_ >= fetched.high_watermark);
    was_level_ = was_level_ || level_;
    if (next_ == asked) return;
    follower_.known_.clock.Observe(followed_.log.progress().last_timestamp_ms,
                                   follower_.scope_.Now(), was_level && level_,
                                   follower_.mirror_.config().rollback_max);
    follower_.last_news_ = follower_.scope_.Now();
    fetcher_->Update(*this, false);
  }

 private:
  void Take(const FetchedPartition& fetched) {
    wire::BatchScanner scanner(fetched.batches, wire::CrcCheck::kVerify);
    while (const wire::BatchHeader* batch = scanner.Next()) {
      if (batch->last_offset < next_) continue;
      if (!std::exchange(checked_, true)) {
        if (!followed_.log.IsLast(*batch)) return BeginAnew("");
      } else {
        absl::Cord bytes =
            fetched.batches.Subcord(scanner.scanned_bytes() - batch->size, batch->size);
        const absl::Status applied = followed_.log.Apply(
            *batch, bytes.Flatten(), fetched.high_watermark, follower_.mirror_.config().naming);
        if (!applied.ok()) return BeginAnew(applied.message());
      }
      next_ = batch->next_offset();
    }
    if (!scanner.status().ok()) OnFetchFailed(scanner.status());
  }

  void BeginAnew(absl::string_view error) {
    followed_ = {.log = txn::CoordinatorLog(partition()), .error = std::string(error)};
    Leave();
  }

  void Leave() {
    if (attached()) std::exchange(fetcher_, nullptr)->Remove(*this);
  }

  Follower& follower_;
  Fetcher* fetcher_;
  const BrokerId leader_;
  const SourcePartition source_;
  FollowedLog& followed_;
  Offset next_;
  bool checked_;
  bool level_ = false;
  bool was_level_ = false;
};

Follower::Follower(MirrorContext& mirror, SourceTransactions& known, std::function<void()> on_reply)
    : mirror_(mirror),
      known_(known),
      on_reply_(std::move(on_reply)),
      scope_(mirror.host().executor) {
  // What cannot be read is tried again only by another follower.
  for (auto& [id, followed] : known_.logs) followed.error.clear();
  task_.Run(Run());
}

Follower::~Follower() = default;

std::vector<Follower::Position> Follower::Positions() const {
  std::vector<Position> positions;
  for (const auto& [id, reader] : readers_) {
    if (std::optional<Position> position = reader->position())
      positions.push_back(*std::move(position));
  }
  return positions;
}

bool Follower::has_all() const {
  return has_offsets_topic_ && std::ranges::all_of(known_.logs, [this](const auto& entry) {
           const auto reader = readers_.find(entry.first);
           return !entry.second.error.empty() ||
                  (reader != readers_.end() && reader->second->attached());
         });
}

Task<> Follower::Run() {
  const absl::Duration longest = std::max(mirror_.config().fetch_backoff, kLocatePause);
  Instant located_at;
  for (absl::Duration pause = kLocatePause;;) {
    if (has_all() && scope_.Now() < located_at + mirror_.sync_interval()) {
      trouble_.clear();
      pause = kLocatePause;
    } else {
      located_at = scope_.Now();
      const absl::Status located = co_await Locate();
      if (!located.ok()) trouble_ = std::string(located.message());
      pause = has_all() && trouble_.empty() ? kLocatePause : std::min(2 * pause, longest);
    }
    CO_TRY(scope_.Sleep(pause));
  }
}

Task<> Follower::Locate() {
  std::vector<std::pair<BrokerId, SourcePartition>> detached;
  absl::Status status;
  for (const std::string name : {wire::kTransactionStateTopic, wire::kConsumerOffsetsTopic}) {
    const Instant asked = scope_.Now();
    CO_ASSIGN(const auto described, mirror_.source_calls->DescribeTopic(name));
    const SourceTopic& topic = described->topic;
    if (described->cluster_id != mirror_.record().source_cluster_id) {
      co_return RetriableError("another cluster answers at the source's address");
    }
    if (topic.error == ErrorCode::kTopicAuthorizationFailed) co_return MayNotReadTransactionLogs();
    // Only now, since what is known is better than nothing if the source is gone.
    if (readers_.empty() && known_.LacksAnyOf(mirror_)) known_ = {};
    if (topic.leaders.size() > kCoordinatorPartitionsMax) {
      co_return UnsupportedError(
          absl::StrCat(name, " has more than ", kCoordinatorPartitionsMax, " partitions"));
    }
    if (name == wire::kConsumerOffsetsTopic) {
      has_offsets_topic_ = !topic.leaders.empty();
      if (topic.error == ErrorCode::kUnknownTopicOrPartition) known_.no_offsets_at = asked;
    }
    for (TopicPartition id{name}; id.partition < std::ssize(topic.leaders); ++id.partition) {
      const auto& followed =
          known_.logs.emplace(id, FollowedLog{txn::CoordinatorLog(id)}).first->second;
      const SourceLeader& leader = topic.leaders[id.partition];
      if (const auto reader = readers_.find(id); reader != readers_.end()) {
        reader->second->LeaveUnlessLedBy(leader);
        if (reader->second->attached()) continue;
      }
      if (!followed.error.empty()) continue;
      if (leader.broker.known()) {
        detached.push_back({leader.broker, {id, topic.id, leader.epoch}});
      } else {
        status = RetriableError(absl::StrCat(id.ToString(), " has no leader"));
      }
    }
  }
  if (detached.empty() && status.ok()) trouble_.clear();
  status.Update(co_await Attach(std::move(detached)));
  co_return status;
}

Task<> Follower::Attach(std::vector<std::pair<BrokerId, SourcePartition>> logs) {
  // All ask at once, so that their questions share calls.
  std::vector<Future<Result<Offset>>> starts;
  starts.reserve(logs.size());
  for (const auto& [leader, source] : logs) {
    starts.push_back(mirror_.source_calls->LogStart(leader, source));
  }
  absl::Status status;
  std::vector<Result<Offset>> answers;
  answers.reserve(starts.size());
  for (Future<Result<Offset>>& start : starts) answers.push_back(co_await start);
  for (size_t i = 0; i < logs.size(); ++i) {
    const auto& [leader, source] = logs[i];
    status.Update(answers[i].status());
    if (!answers[i].ok()) continue;
    Fetcher::Listener& listener = *this;
    Fetcher& fetcher = fetchers_
                           .try_emplace(leader, mirror_, FetchChannel{leader, kFollowerChannel},
                                        listener, hurries() ? absl::ZeroDuration() : kFollowerPace)
                           .first->second;
    readers_[source.partition] =
        std::make_unique<Reader>(*this, fetcher, leader, source, *answers[i]);
  }
  co_return status;
}

// A reply speaks for all of its partitions, news or not.
void Follower::OnReplied(Fetcher& fetcher, size_t /*bytes*/, absl::Duration /*took*/) {
  known_.heard = scope_.Now();
  for (const auto& [id, reader] : readers_) reader->OnReplied(fetcher, known_.heard);
  if (on_reply_) on_reply_();
}

}  // namespace kmirror::internal
