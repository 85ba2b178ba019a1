// The small files in a partition's directory. A reader fails with kNotFound if there is none, with
// kDataLoss if it is corrupt, and with kUnimplemented if its format is newer.
#ifndef KMIRROR_ADAPTERS_DISK_INTERNAL_LOG_PARTITION_FILES_H_
#define KMIRROR_ADAPTERS_DISK_INTERNAL_LOG_PARTITION_FILES_H_

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "kmirror/adapters/disk/internal/files/file_system.h"
#include "kmirror/epoch/epoch_history.h"
#include "kmirror/txn/producer_tracker.h"
#include "kmirror/wire/types.h"

namespace kmirror::disk {

inline constexpr absl::string_view kTopicIdFile = "partition.metadata";
inline constexpr absl::string_view kEpochsFile = "leader-epoch-checkpoint";
inline constexpr absl::string_view kLogStartFile = "log-start-offset";
inline constexpr absl::string_view kSnapshotSuffix = ".snapshot";
inline constexpr int16_t kSnapshotVersion = 1;

std::string FormatTopicId(const TopicId& id);
absl::StatusOr<TopicId> ReadTopicId(FileSystem& files, const std::string& path);

std::string FormatEpochs(const epoch::EpochHistory& epochs);
absl::StatusOr<epoch::EpochHistory> ReadEpochs(FileSystem& files, const std::string& path);

std::string FormatLogStart(Offset start);
absl::StatusOr<Offset> ReadLogStart(FileSystem& files, const std::string& path);

// Kafka's format keeps only the last batch of each producer.
std::string FormatProducers(const txn::ProducerTracker& producers);
absl::StatusOr<txn::ProducerTracker> ReadProducers(FileSystem& files, const std::string& path);

}  // namespace kmirror::disk

#endif  // KMIRROR_ADAPTERS_DISK_INTERNAL_LOG_PARTITION_FILES_H_
