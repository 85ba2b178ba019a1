#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_VERSIONS_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_VERSIONS_H_

// The versions of each request that a broker serves.
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "kmirror/wire/internal/protocol/api_versions.h"

namespace kmirror::client::internal {

class ApiRanges {
 public:
  ApiRanges() = default;
  explicit ApiRanges(std::vector<wire::ApiVersionsResponse::Range> ranges)
      : ranges_(std::move(ranges)) {}

  // The highest version that both ends know, or -1.
  int16_t Best(const wire::Api& api) const;

  // Unsupported, naming the broker's release, if it cannot be mirrored.
  absl::Status CheckSource() const;

 private:
  const wire::ApiVersionsResponse::Range* Find(const wire::Api& api) const;

  std::vector<wire::ApiVersionsResponse::Range> ranges_;
};

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_VERSIONS_H_
