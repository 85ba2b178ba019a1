#include "kmirror/testkit/internal/cluster/acked_write.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "kmirror/testkit/internal/cluster/cluster.h"

namespace kmirror::testkit::model {
namespace {

void Pursue(Partition& partition, AckedWrite write, std::vector<const Origin*> attempts) {
  Replica* leader = partition.acting_leader();
  if (leader != nullptr && leader->broker->running()) {
    const Log& log = leader->log;
    // A replica that leads again may still have an attempt that its successor lacked.
    auto held = std::ranges::find_if(attempts, [&](auto* one) { return LeadsTo(one, log.tip()); });
    if (held == attempts.end() && partition.IsWritable(*leader)) {
      if (!write.attempt(*leader)) return std::move(write.done)(nullptr);
      held = attempts.insert(attempts.end(), log.tip());
    }
    if (held != attempts.end() && (*held)->next <= log.committed_end()) {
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
