// What the engine does that leads a mirror's journal: it follows the source, and takes snapshots.
#ifndef KMIRROR_INTERNAL_ROLLBACK_JOURNAL_LEADER_H_
#define KMIRROR_INTERNAL_ROLLBACK_JOURNAL_LEADER_H_

#include <memory>
#include <string>

#include "kmirror/internal/rollback/follower.h"
#include "kmirror/internal/rollback/journal_log.h"
#include "kmirror/internal/rollback/outlook_keeper.h"
#include "kmirror/status.h"

namespace kmirror::internal {

// A snapshot matters only if this engine goes and the source cannot be read again. So one is taken
// as soon as the source falls silent, and otherwise seldom.
class JournalLeader {
 public:
  JournalLeader(MirrorContext& mirror, Leadership leadership, int64_t nonce);

  const Leadership& leadership() const { return leadership_; }
  int64_t nonce() const { return nonce_; }
  void SetLeaderEpoch(LeaderEpoch epoch) { leadership_.epoch = epoch; }

  // It follows the source only while a topic is mirroring, so that the two stay abreast.
  void OnCatalogChange();
  void Disconnect();

  // Null until the last snapshot has been read.
  const SourceTransactions* known() const { return loaded_ ? &known_ : nullptr; }
  const OutlookKeeper& outlooks() const { return outlooks_; }
  std::optional<SyncStatus> Status() const;

 private:
  Task<> Load();
  Task<> Keep();
  bool IsSnapshotDue() const;
  Task<> TakeSnapshot();
  Task<> MarkTopics();
  Task<state::CatalogChange> PlanMarks();

  MirrorContext& mirror_;
  Leadership leadership_;
  const int64_t nonce_;
  Scope scope_;
  JournalLog log_{mirror_, leadership_, nonce_};
  SourceTransactions known_;
  bool loaded_ = false;
  std::unique_ptr<Follower> follower_;
  OutlookKeeper outlooks_{mirror_, log_, known_, follower_};
  Instant last_news_;
  Instant snapshot_at_;
  size_t snapshot_bytes_ = 0;
  // How many partitions transactions had listed when the topics were last marked.
  std::optional<size_t> listings_marked_;
  // Of the last call on the journal's log.
  std::string error_;
  Task<> load_;
  Task<> keep_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ROLLBACK_JOURNAL_LEADER_H_
