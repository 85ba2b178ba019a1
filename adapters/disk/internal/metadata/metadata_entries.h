// The catalog and the topics, as the entries of a keyed log.
#ifndef KMIRROR_ADAPTERS_DISK_INTERNAL_METADATA_METADATA_ENTRIES_H_
#define KMIRROR_ADAPTERS_DISK_INTERNAL_METADATA_METADATA_ENTRIES_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kmirror/adapters/disk/keyed_log.h"
#include "kmirror/adapters/disk/node_metadata.h"
#include "kmirror/coordinator.h"
#include "kmirror/state/catalog.h"

namespace kmirror::disk {

struct StoredMetadata {
  state::Catalog catalog;
  std::vector<Topic> topics;
  // Deleted, but their directories may still be there.
  std::vector<Topic> deleted_topics;
};

StateEntry TopicEntry(const Topic& topic);
StateEntry DeletedTopicEntry(const Topic& topic);
StateEntry TopicTombstone(const std::string& name);

// What turns the entries of `catalog` into those of the catalog after `change`.
std::vector<StateEntry> CatalogEntries(const state::Catalog& catalog,
                                       const state::CatalogChange& change);

// `path` is for the errors.
absl::StatusOr<StoredMetadata> ParseMetadata(const KeyedLog::Entries& entries,
                                             const std::string& path);

}  // namespace kmirror::disk

#endif  // KMIRROR_ADAPTERS_DISK_INTERNAL_METADATA_METADATA_ENTRIES_H_
