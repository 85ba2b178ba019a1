#include "kmirror/audit/preflight.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "absl/strings/str_format.h"
#include "kmirror/audit/internal/call.h"

namespace kmirror::audit {
namespace {

// Of the offsets that the source holds. A partition without a plan counts as wholly copied.
double ShareToCopy(const wire::PlannedTopic& topic) {
  double copied = 0;
  double held = 0;
  for (const wire::PlannedPartition& plan : topic.partitions) {
    if (plan.error.code != ErrorCode::kNone) return 1;
    copied += static_cast<double>(plan.copied.size());
    for (const OffsetRange range : {plan.copied, plan.left_out.value_or(OffsetRange()),
                                    plan.copy_again ? OffsetRange() : plan.kept}) {
      held += static_cast<double>(range.size());
    }
  }
  return held > 0 ? copied / held : 0;
}

}  // namespace

absl::StatusOr<Preflight> CheckBeforeStart(const Channel& channel,
                                           const wire::StartMirrorTopicsRequest& start,
                                           const std::vector<wire::PlannedTopic>& plans) {
  auto response = internal::Call(channel, wire::PreflightRequest{start});
  if (!response.ok()) return response.status();
  Preflight result{.findings = std::move(response->findings)};
  if (response->free_bytes < 0) return result;

  std::map<std::string, double> shares;
  for (const wire::PlannedTopic& topic : plans) shares[topic.topic_name] = ShareToCopy(topic);
  double needed = 0;
  for (const auto& [name, bytes] : response->topics)
    needed += shares[name] * static_cast<double>(bytes);
  result.needed_bytes = static_cast<int64_t>(std::clamp(needed, 0.0, 0x1p62));
  result.free_bytes = response->free_bytes;
  if (result.needed_bytes > result.free_bytes) {
    constexpr double kGiB = 1 << 30;
    result.findings.push_back(
        {"disk",
         absl::StrFormat("the copies need about %.2f GiB, and the brokers have %.2f GiB free",
                         needed / kGiB, static_cast<double>(result.free_bytes) / kGiB)});
  }
  return result;
}

}  // namespace kmirror::audit
