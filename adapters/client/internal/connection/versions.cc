#include "kmirror/adapters/client/internal/connection/versions.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "kmirror/host.h"
#include "kmirror/wire/internal/protocol/fetch.h"
#include "kmirror/wire/internal/protocol/metadata.h"
#include "kmirror/wire/internal/protocol/offsets.h"

namespace kmirror::client::internal {
namespace {

// Kafka 2.1 brought Fetch v10.
constexpr int16_t kOldestFetch = 10;

// A broker does not say its release, but each of the old ones added a version of Fetch.
const char* ReleaseWithFetch(int16_t version) {
  if (version >= 8) return "2.0";
  if (version == 7) return "1.1";
  if (version == 6) return "1.0";
  return version >= 4 ? "0.11" : "0.10";
}

}  // namespace

const wire::ApiVersionsResponse::Range* ApiRanges::Find(const wire::Api& api) const {
  const auto found =
      std::ranges::find(ranges_, api.key, &wire::ApiVersionsResponse::Range::api_key);
  return found == ranges_.end() ? nullptr : &*found;
}

int16_t ApiRanges::Best(const wire::Api& api) const {
  const auto* range = Find(api);
  if (range == nullptr) return -1;
  const int16_t best = std::min(range->max_version, api.max_version);
  return best >= std::max(range->min_version, api.min_version) ? best : int16_t{-1};
}

absl::Status ApiRanges::CheckSource() const {
  if (const auto* fetch = Find(wire::kFetchApi); fetch && fetch->max_version < kOldestFetch) {
    return UnsupportedError(absl::StrCat("the source is Kafka ",
                                         ReleaseWithFetch(fetch->max_version), " (Fetch v",
                                         fetch->max_version, "); mirroring needs 2.1 or later"));
  }
  // Below v4, Metadata would create the topics that it is asked about.
  const std::pair<const wire::Api*, int16_t> needs[] = {{&wire::kMetadataApi, 4},
                                                        {&wire::kFetchApi, kOldestFetch},
                                                        {&wire::kListOffsetsApi, 1},
                                                        {&wire::kOffsetForLeaderEpochApi, 2}};
  for (const auto& [api, oldest] : needs) {
    if (Best(*api) >= oldest) continue;
    return absl::InvalidArgumentError(absl::StrCat("the broker serves no ", api->name, " from v",
                                                   oldest, " to v", api->max_version,
                                                   "; is this a controller's listener?"));
  }
  return absl::OkStatus();
}

}  // namespace kmirror::client::internal
