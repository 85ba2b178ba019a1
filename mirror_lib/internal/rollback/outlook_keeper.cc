#include "kmirror/internal/rollback/outlook_keeper.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/sync/catalog_update.h"
#include "kmirror/state/internal/claim_steps.h"
#include "kmirror/txn/internal/rollback/layouts.h"

namespace kmirror::internal {
namespace {

constexpr wire::Api kOutlooksApi = {.key = -1, .name = "JournalOutlooks", .first_flexible = 0};
constexpr absl::Duration kOutlookRetryPause = absl::Milliseconds(20);

struct StoredOutlooks {
  static constexpr const wire::Api& kApi = kOutlooksApi;

  std::vector<txn::Outlook> outlooks;

  void Fields(wire::Codec& c) { c.Field(outlooks); }
};

// Its strings have been read from Kafka's records, under the same limit.
absl::Cord EncodeOutlooks(std::vector<txn::Outlook> outlooks) {
  return outlooks.empty() ? absl::Cord() : *wire::Encode(StoredOutlooks{std::move(outlooks)}, 0);
}

EpochEnd ReadUpTo(const Follower::Position& position) {
  return {position.read.source.current_epoch, position.read.end};
}

}  // namespace

bool ConfirmsCoordinators(const MirrorContext& mirror) {
  const Synchronous& claim = mirror.record().synchronous;
  if (!claim.confirms() || !claim.transactions) return false;
  return std::ranges::none_of(mirror.engine.catalog().topics(), [&](const auto& entry) {
    const state::TopicRecord& topic = entry.second;
    return topic.mirror == mirror.name && topic.desired == state::DesiredState::kStopped &&
           (state::WasStoppedUnder(claim, topic) ||
            (topic.rollback.synchronous &&
             topic.rollback.stage == state::Rollback::Stage::kAwaited));
  });
}

void OutlookKeeper::Restore(const JournalLog::Contents& stored) {
  constexpr wire::Limits kLimits = {.max_array_elements = kSnapshotBytesMax,
                                    .max_decoded_bytes = 8 * kSnapshotBytesMax};
  damaged_ = stored.damaged;
  for (const absl::Cord& bytes : stored.outlooks) {
    absl::StatusOr<StoredOutlooks> entry = wire::Decode<StoredOutlooks>(bytes, 0, kLimits);
    damaged_ = damaged_ || !entry.ok();
    for (size_t i = 0; entry.ok() && i < entry->outlooks.size(); ++i) {
      const TopicPartition id = entry->outlooks[i].log;
      outlooks_[id] = std::move(entry->outlooks[i]);
    }
  }
}

absl::Cord OutlookKeeper::Save() const { return EncodeOutlooks(All()); }

std::vector<txn::Outlook> OutlookKeeper::All() const {
  std::vector<txn::Outlook> all;
  all.reserve(outlooks_.size());
  for (const auto& [id, outlook] : outlooks_) all.push_back(outlook);
  return all;
}

void OutlookKeeper::Wake() {
  if (!keeping_.running()) keeping_.Run(Keep());
}

void OutlookKeeper::Withdraw() {
  keeping_ = {};
  for (const auto& [id, read] : std::exchange(confirmed_, {})) {
    if (mirror_.confirmer) mirror_.confirmer->Withdraw(id);
  }
}

// A log that is being read again, or from a deposed leader, shows an older state. Only a later
// leader can have a shorter one, after an unclean election.
std::vector<Follower::Position> OutlookKeeper::Due() const {
  std::vector<Follower::Position> due = follower_->Positions();
  std::erase_if(due, [this](const Follower::Position& position) {
    const TopicPartition& id = position.read.source.partition;
    const EpochEnd read = ReadUpTo(position);
    const auto confirmed = confirmed_.find(id);
    if (confirmed != confirmed_.end() && confirmed->second == read) return true;
    const auto stored = outlooks_.find(id);
    return stored != outlooks_.end() && read.end < stored->second.read.end &&
           (read.epoch <= stored->second.read.epoch || !position.level);
  });
  return due;
}

txn::Outlook OutlookKeeper::OutlookAt(const Follower::Position& position) const {
  const auto keeps = [this](const std::string& group, const TopicPartition& input) {
    return Runs(mirror_.engine.catalog(), mirror_.name, input.topic) &&
           mirror_.config().SyncsGroup(group);
  };
  const TopicPartition& id = position.read.source.partition;
  const txn::CoordinatorLog& log = known_.logs.at(id).log;
  return {id, ReadUpTo(position), log.transactions().Committing(), log.runs().OffsetsAhead(keeps)};
}

// Even an outlook that has not changed is written: that proves that this broker still leads.
Task<> OutlookKeeper::Keep() {
  for (std::vector<Follower::Position> due; !(due = Due()).empty();) {
    std::vector<txn::Outlook> outlooks;
    for (const Follower::Position& position : due) {
      outlooks_[position.read.source.partition] = outlooks.emplace_back(OutlookAt(position));
    }
    const absl::Status stored = co_await log_.AppendOutlooks(EncodeOutlooks(std::move(outlooks)));
    error_ = stored.ok()
                 ? ""
                 : absl::StrCat("cannot write ", state::kJournalTopic, ": ", stored.message());
    if (!stored.ok()) {
      CO_TRY(scope_.Sleep(kOutlookRetryPause));
      continue;
    }
    for (const Follower::Position& position : due) {
      confirmed_[position.read.source.partition] = ReadUpTo(position);
      mirror_.confirmer->Offer(position.leader, position.read, kNoOffset);
    }
    damaged_ = damaged_ && confirmed_.size() < known_.logs.size();
  }
  co_return absl::OkStatus();
}

}  // namespace kmirror::internal
