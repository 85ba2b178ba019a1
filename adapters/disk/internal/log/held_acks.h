// One partition's writes that wait for a synchronous mirror.
#ifndef KMIRROR_ADAPTERS_DISK_INTERNAL_LOG_HELD_ACKS_H_
#define KMIRROR_ADAPTERS_DISK_INTERNAL_LOG_HELD_ACKS_H_

#include <utility>
#include <vector>

#include "kmirror/adapters/disk/partition_logs.h"
#include "kmirror/state/guard.h"

namespace kmirror::disk {

// For its partition's thread. Each callback is called once, at the latest by the destructor.
class HeldAcks {
 public:
  HeldAcks() = default;
  HeldAcks(const HeldAcks&) = delete;
  HeldAcks& operator=(const HeldAcks&) = delete;
  ~HeldAcks() { FailAll(); }

  // Why a write may not be appended, if it may not.
  absl::Status Admit(const state::WriteGuard& guard, LeaderEpoch epoch) const;
  void Add(ProduceResult written, Callback<ProduceResult> done) {
    waiting_.push_back({written, std::move(done)});
  }
  void SetLimit(const AckLimitRequest& request) { acks_ = request; }
  // Answers those that need not wait any longer.
  void Review(const state::WriteGuard& guard, LeaderEpoch epoch);
  void FailAll();

 private:
  struct Waiting {
    ProduceResult written;
    Callback<ProduceResult> done;
  };

  AckLimitRequest acks_;
  std::vector<Waiting> waiting_;
};

}  // namespace kmirror::disk

#endif  // KMIRROR_ADAPTERS_DISK_INTERNAL_LOG_HELD_ACKS_H_
