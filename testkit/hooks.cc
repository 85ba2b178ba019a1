#include "kmirror/testkit/hooks.h"

#include <array>

namespace kmirror::testkit {

absl::string_view Name(Mutation mutation) {
  static constexpr std::array kNames = {
      "Append",
      "Cut",
      "Restart",
      "Trim",
      "SetWritable",
      "ResetProducers",
      "ChangeCatalog",
      "StoreRecords",
      "RaiseLeaderEpochs",
      "EnsureTopics",
      "CommitGroupOffsets",
      "ClampGroupOffsets",
      "AlterTopicConfigs",
      "AlterAcls",
      "Preserve",
      "AllowCompaction",
      "AlterGroupConfigs",
      "AllowUploads",
      "AlterQuotas",
  };
  static_assert(kNames.size() == static_cast<size_t>(Mutation::kAlterQuotas) + 1);
  return kNames[static_cast<size_t>(mutation)];
}

}  // namespace kmirror::testkit
