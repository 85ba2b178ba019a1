// The functions of kmirror_contracts.h that list and run checks and stories.
#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "kmirror/capi/internal/boundary.h"
#include "kmirror/capi/internal/values.h"
#include "kmirror/capi/testkit/internal/harnesses.h"
#include "kmirror/capi/testkit/kmirror_contracts.h"
#include "kmirror/testkit/contracts/internal/checks.h"
#include "kmirror/testkit/contracts/internal/log_store/partition.h"
#include "kmirror/testkit/contracts/internal/metadata_log/brokers.h"
#include "kmirror/testkit/contracts/internal/sync_target/target.h"
#include "kmirror/testkit/contracts/log_store_stories.h"

namespace kmirror::testkit {

// For a GoogleTest program that links this.
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(LogStoreContract);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(MetadataLogContract);
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(SyncTargetContract);

}  // namespace kmirror::testkit

namespace kmirror::capi {
namespace {

namespace checks = testkit::internal;

struct NamedCheck {
  std::string name;
  std::function<void(const kmirror_harness&)> run;
};

// What each suite's fixture does before a check.
bool Prepare(checks::log_store_checks::Partition& log) {
  return log.RiseAbove(checks::log_store_checks::kBatchEpochMax);
}
bool Prepare(const checks::Caller& /*host*/) { return true; }

template <typename Subject, typename Start>
void AddSuite(std::vector<NamedCheck>& all, const char* suite, Start start) {
  for (const checks::Check<Subject>& check : checks::ChecksOf<Subject>()) {
    const auto run = [start, check](const kmirror_harness& functions) {
      auto harness = start(functions);
      if (harness == nullptr) return;
      Subject subject(std::move(harness));
      if (Prepare(subject)) check.body(subject);
    };
    all.push_back({absl::StrCat(suite, "/", check.name), run});
  }
}

const std::vector<NamedCheck>& AllChecks() {
  static const auto* const kAll = [] {
    auto* const all = new std::vector<NamedCheck>;
    AddSuite<checks::log_store_checks::Partition>(*all, "LogStore", StartLogs);
    AddSuite<checks::metadata_log_checks::Brokers>(*all, "MetadataLog", StartMetadata);
    AddSuite<checks::sync_target_checks::Target>(*all, "SyncTarget", StartSyncTarget);
    return all;
  }();
  return *kAll;
}

kmirror_harness ReadHarness(Input& in, const kmirror_harness* harness) {
  constexpr uint64_t kFlags = KMIRROR_HARNESS_SHARE_GROUPS | KMIRROR_HARNESS_OPEN_WITHOUT_ACLS |
                              KMIRROR_HARNESS_TAKES_ANY_TOPIC_SETTING |
                              KMIRROR_HARNESS_TAKES_ANY_GROUP_SETTING;
  const kmirror_harness given =
      in.Sized(harness, "kmirror_harness", offsetof(kmirror_harness, set_asleep));
  const auto need = [&](auto* function, const char* name) {
    in.Require(function != nullptr, absl::StrCat("the harness lacks the function ", name));
  };
  need(given.report, "report");
  need(given.start, "start");
  need(given.stop, "stop");
  need(given.elect, "elect");
  need(given.crash, "crash");
  need(given.produce, "produce");
  in.Require(given.patience_ms >= 0, "kmirror_harness.patience_ms is negative");
  in.Require((given.flags & ~kFlags) == 0,
             "kmirror_harness.flags has a bit that this version of kmirror does not know");
  return given;
}

// Tells the harness of each failure in `body`, and gives the first.
absl::Status Watch(const kmirror_harness& functions, absl::FunctionRef<void()> body) {
  absl::Status first;
  const checks::FailureWatch watch([&](const std::string& failure) {
    first.Update(absl::UnknownError(failure));
    functions.report(functions.context, ToC(failure));
  });
  const absl::Status ended = Catch([&] {
    body();
    return absl::OkStatus();
  });
  EXPECT_TRUE(ended.ok()) << "an exception: " << ended.message();
  return first;
}

}  // namespace
}  // namespace kmirror::capi

size_t kmirror_contract_checks(kmirror_slice* names, size_t capacity) {
  size_t count = 0;
  kmirror::capi::Guard([&] {
    for (const auto& check : kmirror::capi::AllChecks()) {
      if (names != nullptr && count < capacity) names[count] = kmirror::capi::ToC(check.name);
      ++count;
    }
    return absl::OkStatus();
  });
  return count;
}

kmirror_code kmirror_contract_run(kmirror_slice name, const kmirror_harness* harness) {
  return kmirror::capi::Checked([&](kmirror::capi::Input& in) {
    const std::string wanted = in.Text(name);
    const kmirror_harness functions = kmirror::capi::ReadHarness(in, harness);
    if (!in.status().ok()) return in.status();
    const auto& all = kmirror::capi::AllChecks();
    const auto check = std::ranges::find(all, wanted, &kmirror::capi::NamedCheck::name);
    if (check == all.end()) return absl::NotFoundError("no check is named \"" + wanted + "\"");
    return kmirror::capi::Watch(functions, [&] { check->run(functions); });
  });
}

kmirror_code kmirror_simulate(uint64_t seed, const kmirror_harness* harness) {
  return kmirror::capi::Checked([&](kmirror::capi::Input& in) {
    const kmirror_harness functions = kmirror::capi::ReadHarness(in, harness);
    if (!in.status().ok()) return in.status();
    return kmirror::capi::Watch(functions, [&] {
      const auto start = [&] { return kmirror::capi::StartLogs(functions); };
      for (const auto& violation : kmirror::testkit::SimulateOn(start, {.seed = seed}).violations) {
        ADD_FAILURE() << "seed " << seed << ": " << violation;
      }
    });
  });
}
