#include "kmirror/testkit/internal/cluster/acked_write.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "kmirror/testkit/internal/cluster/cluster.h"
#include "kmirror/testkit/internal/cluster/watcher.h"

namespace kmirror::testkit::model {
namespace {

// False gives the write up.
bool Attempt(Partition& partition, Replica& leader, AckedWrite& write,
             std::vector<const Origin*>& attempts) {
  if (!partition.IsWritable(leader)) return true;
  const absl::Status guarded = CheckGuard(partition, leader, write.writer);
  if (!guarded.ok()) {
    return ErrorCodeOf(guarded) == ErrorCode::kNotEnoughReplicas && !write.is_abandoned();
  }
  if (!write.attempt(leader)) return false;
  attempts.push_back(leader.log.tip());
  return true;
}

void Pursue(Partition& partition, AckedWrite write, std::vector<const Origin*> attempts) {
  Replica* leader = partition.acting_leader();
  if (leader != nullptr && leader->broker->running()) {
    if (GuardOf(partition, *leader).fails_acks) return std::move(write.done)(nullptr);
    // A replica that leads again may still have an attempt that its successor lacked.
    const auto find_held = [&] {
      return std::ranges::find_if(attempts,
                                  [&](auto* one) { return LeadsTo(one, leader->log.tip()); });
    };
    if (find_held() == attempts.end() && !Attempt(partition, *leader, write, attempts)) {
      return std::move(write.done)(nullptr);
    }
    const auto held = find_held();
    if (held != attempts.end() && MayAcknowledge(partition, *leader, (*held)->next)) {
      partition.cluster().watcher().OnAcknowledged(partition, **held);
      return std::move(write.done)(*held);
    }
  }
  partition.waiting_clients.emplace_back(
      [&partition, write = std::move(write), attempts = std::move(attempts)]() mutable {
        Pursue(partition, std::move(write), std::move(attempts));
      });
}

}  // namespace

void WriteAcked(Partition& partition, Micros delay, AckedWrite write) {
  partition.cluster().env().scheduler().After(delay, nullptr,
                                              [&partition, write = std::move(write)]() mutable {
                                                Pursue(partition, std::move(write), {});
                                              });
}

}  // namespace kmirror::testkit::model
