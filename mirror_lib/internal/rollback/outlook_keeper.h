// Confirms the source's logs of transactions and offsets, once the journal has their outlooks.
#ifndef KMIRROR_INTERNAL_ROLLBACK_OUTLOOK_KEEPER_H_
#define KMIRROR_INTERNAL_ROLLBACK_OUTLOOK_KEEPER_H_

#include <map>
#include <memory>
#include <vector>

#include "kmirror/internal/rollback/follower.h"
#include "kmirror/internal/rollback/journal_log.h"
#include "kmirror/txn/internal/rollback/outlook.h"

namespace kmirror::internal {

// Whether the source's coordinators wait for this mirror, and may go on. They may not once a topic
// has been stopped whose transactions they could finish.
bool ConfirmsCoordinators(const MirrorContext& mirror);

// What it holds of a log is never older than what any leader of the journal has confirmed.
class OutlookKeeper {
 public:
  // All four must outlive it. `follower` may be null at times.
  OutlookKeeper(MirrorContext& mirror, JournalLog& log, const SourceTransactions& known,
                const std::unique_ptr<Follower>& follower)
      : mirror_(mirror),
        log_(log),
        known_(known),
        follower_(follower),
        scope_(mirror.host().executor) {}
  ~OutlookKeeper() { Withdraw(); }

  void Restore(const JournalLog::Contents& stored);
  // Some that were confirmed may be lost, and have not been read again.
  bool damaged() const { return damaged_; }
  // For a snapshot.
  absl::Cord Save() const;
  std::vector<txn::Outlook> All() const;

  // Stores and confirms whatever the follower has read since the last call.
  void Wake();
  // Confirms nothing more until the next Wake(), which stores every outlook again.
  void Withdraw();
  // Of the last write.
  const std::string& error() const { return error_; }

 private:
  Task<> Keep();
  std::vector<Follower::Position> Due() const;
  txn::Outlook OutlookAt(const Follower::Position& position) const;

  MirrorContext& mirror_;
  JournalLog& log_;
  const SourceTransactions& known_;
  const std::unique_ptr<Follower>& follower_;
  Scope scope_;
  // The last that were given to the journal, and how far each log has been confirmed.
  std::map<TopicPartition, txn::Outlook> outlooks_;
  std::map<TopicPartition, EpochEnd> confirmed_;
  std::string error_;
  bool damaged_ = false;
  Task<> keeping_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ROLLBACK_OUTLOOK_KEEPER_H_
