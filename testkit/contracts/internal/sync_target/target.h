// How the checks of SyncTarget call their host.
#ifndef KMIRROR_TESTKIT_CONTRACTS_INTERNAL_SYNC_TARGET_TARGET_H_
#define KMIRROR_TESTKIT_CONTRACTS_INTERNAL_SYNC_TARGET_TARGET_H_

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/testkit/contracts/internal/caller.h"
#include "kmirror/testkit/contracts/internal/checks.h"
#include "kmirror/testkit/contracts/sync_target_contract.h"

namespace kmirror::testkit::internal::sync_target_checks {

using Groups = std::vector<Group>;
// Each group's position as Text() gives it, so that a difference is readable.
using Positions = std::map<Group, std::string>;

inline GroupOffset At(int64_t offset, int32_t epoch = -1, std::string metadata = "") {
  return {Offset(offset), LeaderEpoch(epoch), std::move(metadata)};
}

// Such as "7", "7@2", "7@2 note" or "none".
inline std::string Text(const std::optional<GroupOffset>& at) {
  if (!at) return "none";
  std::string text = absl::StrCat(at->offset.value());
  if (at->leader_epoch.known()) absl::StrAppend(&text, "@", at->leader_epoch.value());
  if (!at->metadata.empty()) absl::StrAppend(&text, " ", at->metadata);
  return text;
}

inline Groups Sorted(Groups groups) {
  std::ranges::sort(groups);
  return groups;
}

// Every write of a SyncTarget is safe to repeat.
inline bool IsWorthRepeating(const absl::Status& status) {
  return IsRetriable(status) || IsOutcomeUnknown(status);
}

// The host under test. Its calls wait for their answers.
class Target : public Caller {
 public:
  explicit Target(std::unique_ptr<SyncTargetHarness> host)
      : Caller(host.get(), IsWorthRepeating),
        harness(std::move(host)),
        has(harness->features()),
        topic(now().partition.topic) {}

  // A name that no other test in the same cluster uses.
  std::string Name(const std::string& name) const { return topic + "-" + name; }
  Group Consumers(const std::string& name) const { return {Name(name)}; }
  Leadership now(int32_t partition = 0) const { return harness->leadership(partition); }

  template <typename T, typename Request>
  std::vector<Result<T>> Each(void (SyncTarget::*method)(std::vector<Request>, BatchCallback<T>),
                              const std::vector<Request>& requests) {
    return CallEach<T>(requests, [&](const std::vector<Request>& sent, BatchCallback<T> done) {
      (harness->target().*method)(sent, std::move(done));
    });
  }

  template <typename T>
  Result<T> Ask(void (SyncTarget::*method)(absl::AnyInvocable<void(absl::StatusOr<T>) &&>)) {
    return Call<T>([&](auto done) { (harness->target().*method)(std::move(done)); });
  }

  // Gives `declared`, and checks that the answer agrees: a success, or else unsupported.
  template <typename R>
  static bool Able(bool declared, const R& answer) {
    EXPECT_TRUE(declared ? Succeeds(answer) : Fails(answer, IsUnsupported))
        << "SyncTargetFeatures says that the host " << (declared ? "has" : "lacks") << " this";
    return declared;
  }

  // Group offsets.

  Result<Groups> TryCommit(const GroupCommit& commit) {
    return Each<Groups>(&SyncTarget::CommitGroupOffsets, std::vector{commit})[0];
  }

  // For groups that have no members.
  bool CommitIfAble(std::vector<std::pair<Group, GroupOffset>> offsets, int32_t partition = 0) {
    const Result<Groups> left_alone = TryCommit({now(partition), std::move(offsets)});
    EXPECT_EQ(left_alone.value_or(Groups{}), Groups{});
    return Able(has.group_offsets, left_alone);
  }

  Result<Groups> TryClamp(const Leadership& leadership, int64_t end, int32_t epoch) {
    const GroupClamp clamp{leadership, {LeaderEpoch(epoch), Offset(end)}};
    return Each<Groups>(&SyncTarget::ClampGroupOffsets, std::vector{clamp})[0];
  }

  Result<std::vector<StoredGroupOffset>> TryList(const Leadership& leadership) {
    return Each<std::vector<StoredGroupOffset>>(&SyncTarget::ListGroupOffsets,
                                                std::vector{leadership})[0];
  }

  bool Lists() { return Able(has.lists_offsets, TryList(now())); }

  static Positions PositionsOf(const Result<std::vector<StoredGroupOffset>>& listed) {
    Positions positions;
    for (const StoredGroupOffset& stored : Must(listed)) {
      EXPECT_TRUE(positions.emplace(stored.group, Text(stored.position)).second)
          << stored.group.id << " is listed twice";
    }
    return positions;
  }

  Positions List(int32_t partition = 0) { return PositionsOf(TryList(now(partition))); }

  // What a consumer of the group would find.
  std::string Fetch(const Group& group, int32_t partition = 0) const {
    return Text(harness->FetchOffset(group.id, partition));
  }

  // Configs and ACLs. A write may take a moment to show in a read.

  absl::Status AlterTopic(Properties set, std::vector<std::string> removed = {}) {
    const TopicConfigChange change{topic, std::move(set), std::move(removed)};
    return Each<void>(&SyncTarget::AlterTopicConfigs, std::vector{change})[0];
  }

  Result<Properties> TopicConfig() {
    return Each<Properties>(&SyncTarget::DescribeTopicConfigs, std::vector{topic})[0];
  }

  absl::Status AlterAcls(const AclChange& change) {
    return Call<void>([&](auto done) { harness->target().AlterAcls(change, std::move(done)); });
  }

  template <typename T, typename Read>
  void ExpectSoon(const T& expected, Read read) {
    Eventually([&] { return read() == expected; });
    EXPECT_EQ(read(), expected);
  }

  void ExpectOverrides(const Properties& expected) {
    ExpectSoon(expected, [&] { return Must(TopicConfig()); });
  }

  // Quotas. A write shows as soon as it has completed.

  absl::Status AlterQuotas(const QuotaChange& change) {
    return Call<void>([&](auto done) { harness->target().AlterQuotas(change, std::move(done)); });
  }

  const std::unique_ptr<SyncTargetHarness> harness;
  const SyncTargetFeatures has;
  const std::string topic;
};

}  // namespace kmirror::testkit::internal::sync_target_checks

// Defines a check, whose body is given `host`.
#define SYNC_TARGET_CHECK(name) \
  KMIRROR_INTERNAL_CHECK(SyncTargetContract, Target, name, *host_) void name(Target& host)

#endif  // KMIRROR_TESTKIT_CONTRACTS_INTERNAL_SYNC_TARGET_TARGET_H_
