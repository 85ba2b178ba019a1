#ifndef KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_VERSIONS_H_
#define KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_VERSIONS_H_

// The versions of each request that a broker serves.
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "kmirror/source_client.h"
#include "kmirror/wire/internal/protocol/api_versions.h"

namespace kmirror::client::internal {

class ApiRanges {
 public:
  ApiRanges() = default;
  explicit ApiRanges(std::vector<wire::ApiVersionsResponse::Range> ranges)
      : ranges_(std::move(ranges)) {}

  // The highest version that both ends know, or -1.
  int16_t Best(const wire::Api& api) const;

  // An error that names what the broker lacks, if it cannot be mirrored.
  absl::Status CheckSource() const;
  SourceAbilities Abilities() const;

 private:
  bool EndsEpochs() const;
  const wire::ApiVersionsResponse::Range* Find(const wire::Api& api) const;

  std::vector<wire::ApiVersionsResponse::Range> ranges_;
};

}  // namespace kmirror::client::internal

#endif  // KMIRROR_ADAPTERS_CLIENT_INTERNAL_CONNECTION_VERSIONS_H_
