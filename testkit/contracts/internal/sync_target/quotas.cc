// Client quotas, and what the pre-flight check of a start reads.
#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/testkit/contracts/internal/sync_target/target.h"

namespace kmirror::testkit::internal::sync_target_checks {
namespace {

using Quotas = std::vector<Quota>;
using PartKind = QuotaEntity::Part::Kind;

// An address for documentation, from which no client of a shared cluster comes.
constexpr char kQuotaAddress[] = "192.0.2.1";

// The first, and then others that differ from it in one part or in the key. None slows a client of
// a shared cluster.
Quotas QuotaRelatives(const Target& host) {
  const QuotaEntity::Part name{PartKind::kNamed, host.Name("quota")};
  const QuotaEntity::Part each{PartKind::kDefault};
  Quotas quotas(7, Quota{{.user = name}, "producer_byte_rate", 5'000'000'000});
  quotas[1].key = "request_percentage";
  quotas[1].value = 12.5;
  quotas[2].entity.user.name += "-CN=a b,O=c/d%";
  quotas[3].entity = QuotaEntity{.client_id = name};
  quotas[4].entity.client_id = name;
  quotas[5].entity.client_id = each;
  quotas[6].entity = QuotaEntity{.user = each, .client_id = name};
  return quotas;
}

// Sorted, and readable in a failure.
std::vector<std::string> QuotaTexts(const Quotas& quotas) {
  const auto text = [](const QuotaEntity::Part& part) {
    if (part.kind == PartKind::kNamed) return absl::StrCat("'", part.name, "'");
    return absl::StrCat(part.kind == PartKind::kDefault ? "default" : "none", part.name);
  };
  std::vector<std::string> texts;
  for (const Quota& quota : quotas) {
    texts.push_back(absl::StrCat("user ", text(quota.entity.user), ", client id ",
                                 text(quota.entity.client_id), ", IP ", text(quota.entity.ip), ": ",
                                 quota.key, "=", std::to_string(quota.value)));
  }
  std::ranges::sort(texts);
  return texts;
}

// Of this test's, with no wait.
void ExpectQuotas(Target& host, const Quotas& expected) {
  Quotas quotas = Must(host.Ask(&SyncTarget::DescribeQuotas));
  std::erase_if(quotas, [&](const Quota& quota) {
    return !absl::StartsWith(quota.entity.user.name, host.Name("quota")) &&
           !absl::StartsWith(quota.entity.client_id.name, host.Name("quota"));
  });
  EXPECT_EQ(QuotaTexts(quotas), QuotaTexts(expected));
}

SYNC_TARGET_CHECK(SetsEachQuotaOnceAndRemovesExactlyTheOneThatIsNamedWhateverItsValue) {
  Quotas all = QuotaRelatives(host);
  Target::Able(host.has.quotas, host.Ask(&SyncTarget::DescribeQuotas));
  if (!Target::Able(host.has.quotas, host.AlterQuotas({.set = all}))) return;
  ExpectQuotas(host, all);
  all[0].value = 1;
  all[1].value = 0.25;
  for (int turn = 0; turn < 2; ++turn) {
    EXPECT_TRUE(Succeeds(host.AlterQuotas({.set = {all[1]}, .removed = {all[0]}})));
    ExpectQuotas(host, Quotas(all.begin() + 1, all.end()));
  }
  EXPECT_TRUE(Succeeds(host.AlterQuotas({.removed = all})));
  ExpectQuotas(host, {});
}

SYNC_TARGET_CHECK(AnIpAddressHasQuotasToo) {
  const Quota quota{{.ip = {PartKind::kNamed, kQuotaAddress}}, "connection_creation_rate", 70};
  const auto found = [&] {
    const Quotas quotas = Must(host.Ask(&SyncTarget::DescribeQuotas));
    return std::ranges::count(quotas, quota);
  };
  if (!Target::Able(host.has.quotas, host.AlterQuotas({.set = {quota}}))) return;
  EXPECT_EQ(found(), 1);
  EXPECT_TRUE(Succeeds(host.AlterQuotas({.removed = {quota}})));
  EXPECT_EQ(found(), 0);
}

SYNC_TARGET_CHECK(AQuotaThatIsRefusedIsNamedAndHoldsUpNoOther) {
  const Quotas all = QuotaRelatives(host);
  if (!Target::Able(host.has.quotas, host.AlterQuotas({.set = {all[2]}}))) return;
  // Kafka refuses it, but a host may take any key.
  const Quota odd{all[0].entity, "no_such_rate", 1};
  const absl::Status status = host.AlterQuotas({.set = {all[0], odd, all[1]}, .removed = {all[2]}});
  Quotas expected = {all[0], all[1]};
  if (status.ok()) {
    expected.push_back(odd);
  } else {
    EXPECT_TRUE(absl::StrContains(status.message(), odd.key)) << status;
    EXPECT_FALSE(IsWorthRepeating(status) || IsUnsupported(status)) << status;
  }
  ExpectQuotas(host, expected);
}

SYNC_TARGET_CHECK(AChangeOfQuotasSurvivesACrash) {
  const Quotas all = QuotaRelatives(host);
  if (!Target::Able(host.has.quotas, host.AlterQuotas({.set = {all[0], all[1]}}))) return;
  ASSERT_TRUE(Succeeds(host.AlterQuotas({.set = {all[6]}, .removed = {all[0]}})));
  host.harness->Crash();
  ExpectQuotas(host, {all[1], all[6]});
}

SYNC_TARGET_CHECK(ListsEachScramUserOnceForEachMechanism) {
  const Result<std::vector<ScramUser>> answer = host.Ask(&SyncTarget::DescribeScramUsers);
  if (!Target::Able(host.has.scram_users, answer)) return;
  std::set<ScramUser> seen;
  for (const ScramUser& user : Must(answer)) {
    EXPECT_TRUE(seen.insert(user).second) << user.name << " is listed twice";
    EXPECT_TRUE(user.mechanism != ScramUser::Mechanism::kUnknown) << user.name;
  }
}

SYNC_TARGET_CHECK(ABrokerThatTakesWritesHasFreeSpace) {
  const Result<int64_t> bytes = host.Ask(&SyncTarget::DescribeFreeSpace);
  if (!Target::Able(host.has.free_space, bytes)) return;
  EXPECT_GT(Must(bytes), 0);
}

}  // namespace
}  // namespace kmirror::testkit::internal::sync_target_checks
