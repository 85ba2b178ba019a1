// Where a story can step between an engine and its host or source.
#ifndef KMIRROR_TESTKIT_HOOKS_H_
#define KMIRROR_TESTKIT_HOOKS_H_

#include <cstdint>
#include <functional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "kmirror/source_client.h"

namespace kmirror::testkit {

// The calls with which an engine changes its host.
enum class Mutation : uint8_t {
  kAppend,
  kCut,
  kRestart,
  kTrim,
  kSetWritable,
  kResetProducers,
  kChangeCatalog,
  kStoreRecords,
  kRaiseLeaderEpochs,
  kEnsureTopics,
  kCommitGroupOffsets,
  kClampGroupOffsets,
  kAlterTopicConfigs,
  kAlterAcls,
  kPreserve,
  kAllowCompaction,
  kAlterGroupConfigs,
  kAllowUploads,
  kAlterQuotas,
};

absl::string_view Name(Mutation mutation);

// Runs just before the mutation would take effect on that broker, and may change the world, but
// not run it. An error refuses the mutation, except that one whose outcome is unknown is given
// after the mutation has happened.
using MutationHook = std::function<absl::Status(int32_t broker, Mutation mutation)>;

enum class Delivery : uint8_t {
  kDeliver,
  // Until Mirror::ReleaseReplies(), however long that is.
  kHold,
};

// Each sees a reply as it leaves the source, and may change it or put an error in its place.
struct SourceHooks {
  std::function<Delivery(const FetchRequest&, absl::StatusOr<FetchResponse>&)> fetch;
  std::function<Delivery(absl::StatusOr<SourceCluster>&)> describe_cluster;
  std::function<Delivery(absl::StatusOr<std::vector<Result<EpochEnd>>>&)> end_offsets;
  std::function<Delivery(absl::StatusOr<std::vector<Result<MirrorLookup>>>&)> look_up;
  std::function<Delivery(absl::StatusOr<GroupList>&)> list_groups;
};

}  // namespace kmirror::testkit

#endif  // KMIRROR_TESTKIT_HOOKS_H_
