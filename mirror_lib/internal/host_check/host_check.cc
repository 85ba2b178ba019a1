#include "kmirror/internal/host_check/host_check.h"

#include <atomic>
#include <cstdint>
#include <limits>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace kmirror::internal {
namespace {

using enum HostMethod;

// C++ cannot tell whether a method is overridden, but each default answers "unsupported" before it
// returns. So this calls the method, with a request that can change nothing.
bool Implements(const Host& host, HostMethod method) {
  // The answer may come later, and on another thread.
  const auto unsupported = std::make_shared<std::atomic<bool>>(false);
  const auto done = [unsupported]<typename Answer>(const Answer& answer) {
    if constexpr (std::is_same_v<Answer, absl::Status>) {
      *unsupported = IsUnsupported(answer);
    } else {
      *unsupported = IsUnsupported(answer.status());
    }
  };
  const Leadership nobodys{.partition = {"__kmirror_host_check", 0}, .epoch = kNoEpoch};
  constexpr int64_t kNoSuchTail = std::numeric_limits<int64_t>::max();
  LogStore& logs = *host.log_store;
  SyncTarget none;
  SyncTarget& sync = host.sync_target != nullptr ? *host.sync_target : none;
  switch (method) {
    case kResetProducers:
      logs.ResetProducers(nobodys, done);
      break;
    case kAllowCompaction:
      logs.AllowCompaction({nobodys, Offset(0)}, done);
      break;
    case kHoldCleanup:
      logs.HoldCleanup(nobodys, done);
      break;
    case kAllowUploads:
      logs.AllowUploads({nobodys, Offset(0)}, done);
      break;
    case kAwaitGuard:
      logs.AwaitGuard(nobodys, done);
      break;
    case kSetAckLimit:
      logs.SetAckLimit({nobodys}, done);
      break;
    case kListPreservedTails:
      logs.ListPreservedTails(done);
      break;
    case kReadPreservedTail:
      logs.ReadPreservedTail({.partition = nobodys.partition, .id = kNoSuchTail}, done);
      break;
    case kPurgePreservedTail:
      logs.PurgePreservedTail(nobodys.partition, kNoSuchTail, done);
      break;
    case kCommitGroupOffsets:
      sync.CommitGroupOffsets({}, done);
      break;
    case kClampGroupOffsets:
      sync.ClampGroupOffsets({}, done);
      break;
  }
  return !*unsupported;
}

// The method, and the way to do without it.
const char* Describe(HostMethod method) {
  switch (method) {
    case kResetProducers:
      return "LogStore::ResetProducers(), which it needs without Capabilities::pid_reset or "
             "transactional_batches";
    case kAllowCompaction:
      return "LogStore::AllowCompaction(), which Capabilities::holds_cleanup claims";
    case kHoldCleanup:
      return "LogStore::HoldCleanup(), which Capabilities::holds_cleanup claims";
    case kAllowUploads:
      return "LogStore::AllowUploads(), which Capabilities::tiers_logs claims";
    case kAwaitGuard:
      return "LogStore::AwaitGuard(), which Capabilities::guards_writes claims";
    case kSetAckLimit:
      return "LogStore::SetAckLimit(), which Capabilities::guards_writes claims";
    case kListPreservedTails:
      return "LogStore::ListPreservedTails(), which Capabilities::preserves_tails claims";
    case kReadPreservedTail:
      return "LogStore::ReadPreservedTail(), which Capabilities::preserves_tails claims";
    case kPurgePreservedTail:
      return "LogStore::PurgePreservedTail(), which Capabilities::preserves_tails claims";
    case kCommitGroupOffsets:
      return "SyncTarget::CommitGroupOffsets()";
    case kClampGroupOffsets:
      return "SyncTarget::ClampGroupOffsets(), without which consumer groups skip records after a "
             "truncation (a broker that stores no group offsets sets Capabilities::has_groups to "
             "false)";
  }
  return "a method";
}

absl::Status Refusal(const std::vector<std::string>& faults) {
  if (faults.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("this broker cannot mirror: ", absl::StrJoin(faults, "; ")));
}

absl::Status CheckMembers(const Host& host) {
  std::vector<std::string> faults;
  const auto require = [&faults](bool holds, const char* fault) {
    if (!holds) faults.emplace_back(fault);
  };
  require(!host.cluster_id.empty(), "Host::cluster_id is empty");
  require(host.executor != nullptr, "Host::executor is null");
  require(host.log_store != nullptr, "Host::log_store is null");
  require(host.metadata_log != nullptr, "Host::metadata_log is null");
  require(host.sources != nullptr, "Host::sources is null");
  require(host.broker.value() >= 0, "Host::broker is negative");
  require(host.capabilities.holds_cleanup || !host.capabilities.tiers_logs,
          "Capabilities::tiers_logs needs holds_cleanup");
  return Refusal(faults);
}

}  // namespace

std::vector<HostMethod> MissingMethods(const Capabilities& can,
                                       absl::FunctionRef<bool(HostMethod)> has) {
  std::vector<HostMethod> missing;
  const auto need = [&](HostMethod method, bool needed) {
    if (needed && !has(method)) missing.push_back(method);
  };
  need(kResetProducers, !can.pid_reset || !can.transactional_batches);
  need(kAllowCompaction, can.holds_cleanup);
  need(kHoldCleanup, can.holds_cleanup);
  need(kAllowUploads, can.tiers_logs);
  need(kAwaitGuard, can.guards_writes);
  need(kSetAckLimit, can.guards_writes);
  for (const HostMethod method : {kListPreservedTails, kReadPreservedTail, kPurgePreservedTail}) {
    need(method, can.cuts_tails && can.preserves_tails);
  }
  // A host that takes group offsets has groups, whatever it says.
  need(kClampGroupOffsets, can.has_groups || has(kCommitGroupOffsets));
  return missing;
}

absl::Status CheckHost(const Host& host) {
  if (absl::Status members = CheckMembers(host); !members.ok()) return members;
  const auto has = [&host](HostMethod method) { return Implements(host, method); };
  std::vector<std::string> faults;
  for (const HostMethod method : MissingMethods(host.capabilities, has)) {
    faults.push_back(absl::StrCat("it lacks ", Describe(method)));
  }
  return Refusal(faults);
}

}  // namespace kmirror::internal
