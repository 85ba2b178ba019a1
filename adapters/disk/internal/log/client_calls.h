// Answers a client's requests from one log, as a Kafka leader does.
#ifndef KMIRROR_ADAPTERS_DISK_INTERNAL_LOG_CLIENT_CALLS_H_
#define KMIRROR_ADAPTERS_DISK_INTERNAL_LOG_CLIENT_CALLS_H_

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "kmirror/adapters/disk/internal/log/log.h"
#include "kmirror/adapters/disk/partition_logs.h"

namespace kmirror::disk {

// Gives an error of the disk the code that clients know it by.
absl::Status ForClient(const absl::Status& status);

absl::StatusOr<ProduceResult> ProduceTo(Log& log, LeaderEpoch leader_epoch, absl::Cord batch,
                                        std::optional<int64_t> append_time_ms);
absl::StatusOr<ConsumeResult> ConsumeFrom(const Log& log, LeaderEpoch leader_epoch,
                                          const ConsumeRequest& request);
absl::StatusOr<FoundOffset> FindOffsetIn(const Log& log, LeaderEpoch leader_epoch,
                                         const FindOffsetRequest& request);
EpochEnd FindEpochEndIn(const Log& log, LeaderEpoch leader_epoch, LeaderEpoch epoch);

}  // namespace kmirror::disk

#endif  // KMIRROR_ADAPTERS_DISK_INTERNAL_LOG_CLIENT_CALLS_H_
