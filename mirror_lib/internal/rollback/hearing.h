// Gathers the testimony of a stop's partitions from all engines.
#ifndef KMIRROR_INTERNAL_ROLLBACK_HEARING_H_
#define KMIRROR_INTERNAL_ROLLBACK_HEARING_H_

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "kmirror/internal/context/mirror_context.h"
#include "kmirror/internal/rollback/testimony.h"
#include "kmirror/wire/internal/engine_requests.h"

namespace kmirror::internal {

struct Heard {
  // None for a partition that did not answer.
  std::optional<Testimony> testimony;
  Instant at;
};

// Every partition of the topics that was asked.
using Hearing = std::map<TopicPartition, Heard>;

// This engine's own answer.
using ReadOwnRuns = std::function<wire::ReadRunsResponse(const wire::ReadRunsRequest&)>;

// `request` names no partition yet. It waits 10 s for a partition that is stuck, and a minute for
// one that reads its log. One without a leader gets 10 s if its topic is `involved`, and else 1 s.
Task<Hearing> Hear(MirrorContext& mirror, const Scope& scope, const ReadOwnRuns& own,
                   wire::ReadRunsRequest request, std::vector<state::TopicRecord> topics,
                   std::set<std::string> involved);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ROLLBACK_HEARING_H_
