// The batches that Cut() and Preserve() have kept, in DIR/preserved/<topic>-<partition>/<id>/.
#ifndef KMIRROR_ADAPTERS_DISK_INTERNAL_LOG_PRESERVED_TAILS_H_
#define KMIRROR_ADAPTERS_DISK_INTERNAL_LOG_PRESERVED_TAILS_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/cord.h"
#include "kmirror/adapters/disk/internal/environment.h"
#include "kmirror/adapters/disk/internal/files/batch_reader.h"
#include "kmirror/log_store.h"

namespace kmirror::disk {

// One segment's share of a tail.
struct TailPiece {
  Offset segment_base;
  FileRange range;
  // It is a whole file that the log is done writing, so the tail may share it.
  bool linkable = false;
};

// A tail exists once its manifest does, which is written last and removed first.
class PreservedTails {
 public:
  // The topic's name must be legal.
  PreservedTails(const Environment& environment, TopicPartition partition);

  // Those that have had a tail.
  static absl::StatusOr<std::vector<TopicPartition>> ListPartitions(const Environment& environment);

  // Durable on return. It fills in the tail's partition, id, size and time.
  absl::Status Add(PreservedTail tail, const std::vector<TailPiece>& pieces);

  // Appends them, oldest first. One whose manifest cannot be read has no offsets.
  absl::Status List(std::vector<PreservedTail>& tails) const;
  absl::StatusOr<absl::Cord> Read(int64_t id, uint64_t position, size_t max_bytes) const;
  absl::Status Purge(int64_t id);

 private:
  struct Manifest {
    PreservedTail tail;
    std::vector<FileRange> pieces;
  };

  std::string DirectoryOf(int64_t id) const;
  // In order, and with those whose manifest is missing.
  absl::StatusOr<std::vector<int64_t>> ListIds() const;
  absl::StatusOr<Manifest> ReadManifest(int64_t id) const;
  // What can be known of a tail without its manifest.
  absl::StatusOr<PreservedTail> DescribeFiles(int64_t id) const;
  absl::Status RemoveUnfinished(const std::vector<int64_t>& ids);
  absl::Status Keep(const TailPiece& piece, const std::string& path);

  FileSystem& files_;
  TopicPartition partition_;
  std::string directory_;
};

}  // namespace kmirror::disk

#endif  // KMIRROR_ADAPTERS_DISK_INTERNAL_LOG_PRESERVED_TAILS_H_
