#include "kmirror/audit/internal/replay.h"

#include <algorithm>
#include <functional>

namespace kmirror::audit::internal {

void Replay::See(Side side, const wire::BatchHeader& batch, const wire::Record& record, bool lone) {
  if (batch.ends_transaction()) {
    EndTransaction(side, batch.producer_id, batch.control_type == wire::ControlType::kCommit);
  }
  if (batch.control()) return;

  Write write{.offset = record.offset, .deletes = !record.value, .lone = lone};
  if (record.key) write.key = std::hash<std::string>()(*record.key);
  if (!batch.transactional()) return Apply(side, write);
  open_[side][batch.producer_id].push_back(write);
  ++uncommitted_;
}

// The higher offset wins, whichever was committed first.
void Replay::Apply(Side side, const Write& write) {
  if (!write.key) {
    if (side == kSource && write.lone)
      lacked_ = std::min(write.offset, lacked_.value_or(write.offset));
    return;
  }
  Latest& latest = keys_[*write.key];
  if (write.offset < latest.offset[side]) return;
  latest.offset[side] = write.offset;
  latest.deleted[side] = write.deletes;
}

void Replay::EndTransaction(Side side, ProducerId producer, bool commits) {
  const auto transaction = open_[side].extract(producer);
  if (transaction.empty()) return;
  uncommitted_ -= transaction.mapped().size();
  if (!commits) return;
  for (const Write& write : transaction.mapped()) Apply(side, write);
}

std::optional<Difference> Replay::FirstDifference() const {
  std::optional<Difference> first;
  const auto note = [&first](Offset offset, const char* reason) {
    if (!first || offset < first->offset) first = {offset, reason};
  };
  if (lacked_) note(*lacked_, "the copy lacks the source's record, which has no key");
  for (const auto& [key, latest] : keys_) {
    const Offset ours = latest.value(kCopy);
    const Offset theirs = latest.value(kSource);
    if (ours > theirs) {
      note(ours, "the copy keeps a record whose key the source has deleted or holds otherwise");
    } else if (theirs > ours) {
      note(theirs, "the copy lacks the source's latest record of a key");
    }
  }
  for (const Side side : {kCopy, kSource}) {
    const auto& others = open_[side == kCopy ? kSource : kCopy];
    for (const auto& [producer, writes] : open_[side]) {
      const auto other = others.find(producer);
      if (other != others.end() && other->second.front() == writes.front()) continue;
      note(writes.front().offset, side == kCopy
                                      ? "a transaction is open in the copy, and not in the source"
                                      : "a transaction is open in the source, and not in the copy");
    }
  }
  return first;
}

}  // namespace kmirror::audit::internal
