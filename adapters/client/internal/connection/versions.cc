#include "kmirror/adapters/client/internal/connection/versions.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "kmirror/host.h"
#include "kmirror/wire/internal/protocol/describe_configs.h"
#include "kmirror/wire/internal/protocol/fetch.h"
#include "kmirror/wire/internal/protocol/groups.h"
#include "kmirror/wire/internal/protocol/metadata.h"
#include "kmirror/wire/internal/protocol/offsets.h"

namespace kmirror::client::internal {
namespace {

// Kafka 2.1 brought Fetch v10.
constexpr int16_t kOldestFetch = 10;
// The first that gives the cluster's id.
constexpr int16_t kOldestMetadata = 2;
// The first that a deposed leader refuses.
constexpr int16_t kOldestOffsetForLeaderEpoch = 2;
constexpr int16_t kLastListOffsetsWithoutEpochs = 3;

}  // namespace

const wire::ApiVersionsResponse::Range* ApiRanges::Find(const wire::Api& api) const {
  const auto found =
      std::ranges::find(ranges_, api.key, &wire::ApiVersionsResponse::Range::api_key);
  return found == ranges_.end() ? nullptr : &*found;
}

int16_t ApiRanges::Best(const wire::Api& api) const {
  const auto* range = Find(api);
  if (range == nullptr) return -1;
  int16_t best = std::min(range->max_version, api.max_version);
  // Later versions add only epochs, and librdkafka's mock cluster writes those with 64 bits.
  if (api.key == wire::kListOffsetsApi.key && !EndsEpochs()) {
    best = std::min(best, std::max(kLastListOffsetsWithoutEpochs, range->min_version));
  }
  return best >= std::max(range->min_version, api.min_version) ? best : int16_t{-1};
}

bool ApiRanges::EndsEpochs() const {
  const auto* range = Find(wire::kOffsetForLeaderEpochApi);
  return range != nullptr && range->max_version >= kOldestOffsetForLeaderEpoch &&
         range->min_version <= wire::kOffsetForLeaderEpochApi.max_version;
}

absl::Status ApiRanges::CheckSource() const {
  if (const auto* fetch = Find(wire::kFetchApi); fetch && fetch->max_version < kOldestFetch) {
    return UnsupportedError(absl::StrCat("the source serves Fetch only up to v", fetch->max_version,
                                         "; mirroring needs v10, as in Kafka 2.1 or later"));
  }
  const std::pair<const wire::Api*, int16_t> needs[] = {{&wire::kMetadataApi, kOldestMetadata},
                                                        {&wire::kFetchApi, kOldestFetch},
                                                        {&wire::kListOffsetsApi, 1}};
  const bool controller = Find(wire::kMetadataApi) == nullptr;
  for (const auto& [api, oldest] : needs) {
    if (Best(*api) >= oldest) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("the broker serves no ", api->name, " from v", oldest, " to v",
                     api->max_version, controller ? "; is this a controller's listener?" : ""));
  }
  return absl::OkStatus();
}

SourceAbilities ApiRanges::Abilities() const {
  return {.ends_epochs = EndsEpochs(),
          .lists_groups = Best(wire::kListGroupsApi) >= 0,
          .describes_configs = Best(wire::kDescribeConfigsApi) >= 0};
}

}  // namespace kmirror::client::internal
