// What the tests of mirror_lib/audit share.
#ifndef KMIRROR_TESTS_AUDIT_CHANNEL_H_
#define KMIRROR_TESTS_AUDIT_CHANNEL_H_

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "kmirror/admin_service.h"
#include "kmirror/audit/dry_run.h"
#include "kmirror/audit/salvage.h"
#include "kmirror/audit/verify.h"
#include "kmirror/testkit/world.h"

namespace kmirror {

// It runs the world while it waits.
inline audit::Channel ChannelTo(testkit::World& world, testkit::Broker broker,
                                Authorizer may = AllowAll) {
  const auto send = [&world, broker, may = std::move(may)](
                        wire::AdminCarrier request) -> absl::StatusOr<wire::AdminCarrier> {
    const auto response = std::make_shared<std::optional<wire::AdminCarrier>>();
    broker.admin().Handle(std::move(request), may,
                          [response](wire::AdminCarrier given) { *response = std::move(given); });
    if (world.RunUntil([&] { return response->has_value(); })) return **response;
    return absl::DeadlineExceededError("no answer");
  };
  return {send, [&world](absl::Duration pause) { world.RunFor(pause); }};
}

// Such as "0..3", which ends before 3, or "-".
template <typename Range>
std::string Text(const Range& range) {
  return range.begin < range.end ? absl::StrCat(range.begin.value(), "..", range.end.value()) : "-";
}

// Such as "same 0..3", "differs at 2: ..." or the error.
inline std::string Text(const absl::StatusOr<audit::Verification>& result) {
  if (!result.ok()) return absl::StrCat("error: ", result.status().message());
  if (result->verdict == audit::Verdict::kSame) return "same " + Text(result->compared);
  if (result->verdict == audit::Verdict::kUndecided) return "undecided: " + result->reason;
  return absl::StrCat("differs at ", result->difference.value(), ": ", result->reason);
}

inline std::string Text(const wire::PlannedPartition& plan) {
  if (plan.error.code != ErrorCode::kNone) return "error: " + plan.error.message.value_or("");
  return absl::StrCat("trim ", Text(plan.trimmed), " keep ", Text(plan.kept), " cut ",
                      Text(plan.cut), " lose ", Text(plan.lost), " copy ", Text(plan.copied));
}

inline std::vector<audit::SalvagedRecord> Export(const audit::Channel& channel,
                                                 const wire::DescribedTail& tail,
                                                 absl::Status* status = nullptr) {
  std::vector<audit::SalvagedRecord> records;
  const absl::Status exported = audit::ExportTail(channel, tail, [&](const auto& record) {
    records.push_back(record);
    return absl::OkStatus();
  });
  if (status != nullptr) *status = exported;
  EXPECT_TRUE(status != nullptr || exported.ok()) << exported;
  return records;
}

inline wire::StartMirrorTopicsRequest StartOf(const testkit::Mirror& mirror) {
  return {.mirror_name = mirror.name(), .topic_patterns = std::vector<std::string>{".*"}};
}

}  // namespace kmirror

#endif  // KMIRROR_TESTS_AUDIT_CHANNEL_H_
