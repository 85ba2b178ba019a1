// Tokens, catalog entries and the sync target: what the contract suites do not reach.
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kmirror/capi/internal/catalog_entries.h"
#include "kmirror/capi/internal/log_store_adapter.h"
#include "kmirror/capi/internal/metadata_log_adapter.h"
#include "kmirror/capi/internal/sync_target_adapter.h"
#include "kmirror/capi/internal/tokens.h"
#include "kmirror/capi/internal/values.h"
#include "kmirror/state/record_codec.h"
#include "kmirror/wire/admin_carrier.h"
#include "kmirror/wire/internal/protocol/describe_cluster.h"

namespace kmirror::capi {
namespace {

using state::CatalogChange;
using state::CatalogVersion;
using testing::ElementsAre;
using testing::HasSubstr;

const TopicId kId = TopicId::FromRandomBits(1, 2);
const Leadership kLeadership = {{"t", 3}, kId, LeaderEpoch(4)};

std::string Text(kmirror_slice slice) { return Input().Text(slice); }

// Holds the result of one call.
template <typename T>
struct Slot {
  Callback<T> callback() {
    return [this](Result<T> value) { result = std::move(value); };
  }
  kmirror_token token() { return TokenFor<T>(callback()); }

  std::optional<Result<T>> result;
};

TEST(Token, EndsOnce) {
  Slot<Offset> slot;
  const kmirror_token token = slot.token();
  EXPECT_EQ(kmirror_complete_offset(token, 7), KMIRROR_OK);
  EXPECT_EQ(kmirror_complete_offset(token, 8), KMIRROR_NOT_FOUND);
  EXPECT_EQ(kmirror_fail(token, KMIRROR_FENCED, {}), KMIRROR_NOT_FOUND);
  EXPECT_EQ(kmirror_complete({0}), KMIRROR_NOT_FOUND);
  EXPECT_EQ(slot.result->value(), Offset(7));
}

TEST(Token, EachCodeIsTheKindThatTheEngineActsOn) {
  const std::map<kmirror_code, bool (*)(const absl::Status&)> kinds = {
      {KMIRROR_RETRIABLE, IsRetriable},      {KMIRROR_FENCED, IsFenced},
      {KMIRROR_CONFLICT, IsConflict},        {KMIRROR_OUTCOME_UNKNOWN, IsOutcomeUnknown},
      {KMIRROR_UNSUPPORTED, IsUnsupported},  {KMIRROR_CORRUPT, IsCorrupt},
      {KMIRROR_NOT_FOUND, absl::IsNotFound}, {KMIRROR_INVALID, absl::IsInvalidArgument},
      {KMIRROR_FAILED, absl::IsUnknown}};
  for (const auto& [code, is_kind] : kinds) {
    Slot<void> slot;
    EXPECT_EQ(kmirror_fail(slot.token(), code, kmirror_text("why")), KMIRROR_OK);
    EXPECT_TRUE(is_kind(*slot.result)) << code;
    EXPECT_EQ(slot.result->message(), "why");
  }
}

TEST(Token, AMalformedAnswerFailsTheCall) {
  const auto fails = [](auto end, const char* cause) {
    Slot<LogDescription> slot;
    EXPECT_EQ(end(slot.token()), KMIRROR_INVALID) << cause;
    EXPECT_THAT(kmirror_last_error(), HasSubstr(cause));
    EXPECT_THAT(std::string(slot.result.value().status().message()), HasSubstr(cause));
  };
  const auto with = [](kmirror_log_description log) {
    return [log](kmirror_token token) { return kmirror_complete_description(token, &log); };
  };
  constexpr size_t kSize = sizeof(kmirror_log_description);
  const kmirror_epoch_start falling[] = {{5, 0}, {4, 1}};
  fails(kmirror_complete, "wrong kind");
  fails([](auto token) { return kmirror_fail(token, KMIRROR_OK, {}); }, "not that of an error");
  fails([](auto token) { return kmirror_fail(token, 99, {}); }, "not that of an error");
  fails([](auto token) { return kmirror_complete_description(token, nullptr); }, "is null");
  fails(with({}), "size is 0");
  fails(with({.size = kSize, .start = 2, .end = 1}), "above its end");
  fails(with({.size = kSize, .flags = 1 << 20}), "a flag");
  fails(with({.size = kSize, .flags = KMIRROR_LOG_TIERED, .cut_floor = -1}), "is negative");
  fails(with({.size = kSize, .epoch_count = 1}), "is null");
  fails(with({.size = kSize, .end = 2, .epochs = falling, .epoch_count = 2}), "do not rise");
}

TEST(Token, OtherEnginesAnswerWithTheContentOfTheTaggedField) {
  const wire::AdminCarrier carrier{105, 0, absl::Cord("body")};
  const std::string field = wire::EncodeCarrier(carrier);
  // The tag 1279 and the field's size, as varints.
  const std::string head = {'\xff', '\x09', static_cast<char>(field.size())};
  const absl::Cord request =
      wire::Encode(wire::DescribeClusterRequest{.carrier = carrier}, 0).value();
  EXPECT_TRUE(request.EndsWith(head + field));

  Slot<std::vector<Result<wire::AdminCarrier>>> slot;
  const kmirror_answer answers[] = {{KMIRROR_OK, ToC(field)},
                                    {KMIRROR_RETRIABLE, kmirror_text("down")},
                                    {KMIRROR_OK, kmirror_text("?")}};
  ASSERT_EQ(kmirror_complete_answers(slot.token(), answers, 3), KMIRROR_OK);
  const auto& results = slot.result->value();
  EXPECT_EQ(results.at(0).value().body, "body");
  EXPECT_EQ(results.at(1).status(), RetriableError("down"));
  EXPECT_FALSE(results.at(2).ok());
}

TEST(Append, CrossesUncopiedAndIsFreedAsItEnds) {
  static std::pair<kmirror_slice, kmirror_token> held;
  const auto log =
      AdaptLogStore({.append = [](void*, const kmirror_leadership*, int64_t, kmirror_slice batches,
                                  kmirror_token token) { held = {batches, token}; }});
  const std::string fetched(100'000, 'x');
  bool freed = false;
  Slot<AppendResult> slot;
  log->Append({kLeadership, Offset(0),
               absl::MakeCordFromExternal(fetched, [&] { freed = true; }).Subcord(10, 50'000)},
              slot.callback());
  EXPECT_EQ(static_cast<const void*>(held.first.data), fetched.data() + 10);
  EXPECT_FALSE(freed);
  kmirror_complete_append(held.second, 1, 0);
  EXPECT_TRUE(freed);

  absl::Cord pieces = absl::MakeCordFromExternal(fetched, [] {});
  pieces.Append("y");
  log->Append({kLeadership, Offset(1), pieces}, slot.callback());
  EXPECT_EQ(Text(held.first), fetched + "y");
  kmirror_complete_append(held.second, 2, 0);
}

TEST(LogStoreAdapter, PassesGrantsAndRangesToPreserve) {
  std::vector<int64_t> given;
  kmirror_log_store table = {.context = &given};
  table.allow_compaction = [](void* context, const kmirror_leadership* leadership, int64_t end,
                              kmirror_token token) {
    *static_cast<std::vector<int64_t>*>(context) = {leadership->epoch, end};
    kmirror_complete(token);
  };
  table.preserve = [](void* context, const kmirror_leadership* leadership, int64_t begin,
                      int64_t end, kmirror_token token) {
    *static_cast<std::vector<int64_t>*>(context) = {leadership->epoch, begin, end};
    kmirror_fail(token, KMIRROR_RETRIABLE, kmirror_text("full"));
  };
  Slot<void> slot;
  AdaptLogStore(table)->AllowCompaction({kLeadership, Offset(7)}, slot.callback());
  EXPECT_THAT(given, ElementsAre(4, 7));
  EXPECT_EQ(slot.result, absl::OkStatus());
  const PreserveRequest request = {kLeadership, {Offset(2), Offset(9)}};
  AdaptLogStore(table)->Preserve(request, slot.callback());
  EXPECT_THAT(given, ElementsAre(4, 2, 9));
  EXPECT_EQ(slot.result, RetriableError("full"));
  AdaptLogStore({})->Preserve(request, slot.callback());
  EXPECT_TRUE(IsUnsupported(*slot.result));
}

TEST(LogStoreAdapter, PassesAckLimitsAndProducersBothWays) {
  std::vector<int64_t> given;
  kmirror_log_store table = {.context = &given};
  table.await_guard = [](void*, const kmirror_leadership*, kmirror_token token) {
    const int64_t refused = 8;
    kmirror_complete_producers(token, &refused, 1);
  };
  table.set_ack_limit = [](void* context, const kmirror_leadership* leadership, int64_t limit,
                           bool refuses, kmirror_token token) {
    *static_cast<std::vector<int64_t>*>(context) = {leadership->epoch, limit, refuses ? 1 : 0};
    kmirror_complete(token);
  };
  table.abort_transactions = [](void* context, kmirror_producers producers, kmirror_token token) {
    static_cast<std::vector<int64_t>*>(context)->assign(producers.ids,
                                                        producers.ids + producers.count);
    kmirror_complete(token);
  };
  Slot<std::vector<ProducerId>> refused;
  AdaptLogStore(table)->AwaitGuard(kLeadership, refused.callback());
  EXPECT_THAT(refused.result->value(), ElementsAre(ProducerId(8)));
  Slot<void> slot;
  AdaptLogStore(table)->SetAckLimit({kLeadership, Offset(7), true}, slot.callback());
  EXPECT_THAT(given, ElementsAre(4, 7, 1));
  AdaptLogStore(table)->AbortTransactions({ProducerId(2), ProducerId(3)}, slot.callback());
  EXPECT_THAT(given, ElementsAre(2, 3));
  EXPECT_EQ(slot.result, absl::OkStatus());
}

TEST(LogStoreAdapter, TakesWhereATieredLogsBatchesAre) {
  const auto describe = [](void*, const kmirror_leadership*, kmirror_token token) {
    const kmirror_log_description log{.size = sizeof(log),
                                      .end = 9,
                                      .flags = KMIRROR_LOG_TIERED | KMIRROR_LOG_UPLOAD_HELD,
                                      .local_start = 3,
                                      .cut_floor = 5,
                                      .room_bytes = -7,
                                      .tier_trouble = kmirror_text("no bucket")};
    kmirror_complete_description(token, &log);
  };
  Slot<LogDescription> slot;
  AdaptLogStore({.describe = describe})->Describe(kLeadership, slot.callback());
  const TierDescription tier = slot.result->value().tier;
  EXPECT_EQ(tier.local_start, Offset(3));
  EXPECT_EQ(tier.cut_floor, Offset(5));
  EXPECT_EQ(tier.room_bytes, -7);
  EXPECT_TRUE(tier.upload_held && !tier.draining);
  EXPECT_EQ(tier.trouble, "no bucket");
}

TEST(LogStoreAdapter, TakesTheExtentOfCleanupUnlessItIsMalformed) {
  static kmirror_token held;
  const auto log = AdaptLogStore(
      {.hold_cleanup = [](void*, const kmirror_leadership*, kmirror_token it) { held = it; }});
  const auto answered = [&](int64_t start, int64_t compacted_end, std::vector<int32_t> awaited) {
    Slot<CleanupExtent> slot;
    log->HoldCleanup(kLeadership, slot.callback());
    kmirror_complete_cleanup(held, start, compacted_end, awaited.data(), awaited.size());
    return slot.result.value();
  };
  const CleanupExtent extent = answered(3, 8, {2, 5}).value();
  EXPECT_EQ(extent.start, Offset(3));
  EXPECT_EQ(extent.compacted_end, Offset(8));
  EXPECT_THAT(extent.awaited, ElementsAre(BrokerId(2), BrokerId(5)));
  // A host that says -1 for "unknown" must not be taken to have compacted nothing.
  EXPECT_THAT(answered(0, -1, {}).status().ToString(), HasSubstr("negative"));
  EXPECT_THAT(answered(-1, 0, {}).status().ToString(), HasSubstr("negative"));
  EXPECT_THAT(answered(0, 0, {-1}).status().ToString(), HasSubstr("broker's id"));
}

// A host's store of catalog entries.
class CatalogStore : public testing::Test {
 protected:
  using Handle = std::unique_ptr<kmirror_catalog, void (*)(kmirror_catalog*)>;

  void Store(const state::Catalog& before, const CatalogChange& change) {
    const EntryChanges changes = ToEntries(before, change);
    for (const auto& [key, entry] : changes.put) entries[key] = entry;
    for (const std::string& key : changes.removed) entries.erase(key);
  }

  void Store(CatalogChange change) {
    change.version = expected.version() + 1;
    Store(expected, change);
    expected.Apply(change);
  }

  Handle Load(bool with_secrets = true) const {
    std::vector<kmirror_slice> values;
    for (const auto& [key, entry] : entries) {
      if (with_secrets || !entry.secret) values.push_back(ToC(entry.value));
    }
    kmirror_catalog* catalog = nullptr;
    EXPECT_EQ(kmirror_catalog_load(values.data(), values.size(), &catalog), KMIRROR_OK);
    return {catalog, kmirror_catalog_destroy};
  }

  static state::MirrorRecord Mirror(const std::string& name, int64_t created) {
    return {.name = name,
            .created_version = CatalogVersion(created),
            .config = {{"bootstrap.servers", "a:1"}, {"sasl.jaas.config", "hunter2"}}};
  }

  const state::TopicRecord topic = {.name = "t", .mirror = "m", .id = kId};
  state::Catalog expected;
  std::map<std::string, EntryChanges::Entry> entries;
};

TEST_F(CatalogStore, AnEngineThatSkipsVersionsStillLearnsTheCatalog) {
  state::MirrorRecord no_secret = Mirror("m", 3);
  no_secret.config.erase("sasl.jaas.config");
  const std::vector<CatalogChange> changes = {
      {.mirrors = {Mirror("m", 1), Mirror("n", 1)},
       .topics = {topic, {.name = "u", .mirror = "m"}, {.name = "v", .mirror = "n"}}},
      {.removed_mirrors = {"m"}, .removed_topics = {"v"}},
      {.mirrors = {Mirror("m", 3)}, .topics = {topic}},
      {.mirrors = {no_secret}, .topics = {{.name = "v", .mirror = "m"}}, .removed_mirrors = {"n"}},
      {.mirrors = {Mirror("m", 5)}, .removed_mirrors = {"m"}},
      {.removed_mirrors = {"m"}}};
  std::vector<state::Catalog> earlier(1);
  for (const CatalogChange& change : changes) {
    Store(change);
    const Handle loaded = Load();
    for (state::Catalog known : earlier) {
      known.Apply(ChangeBetween(known, *loaded->value));
      EXPECT_EQ(known.Snapshot(), expected.Snapshot());
    }
    earlier.push_back(expected);
  }
  EXPECT_THAT(ChangeBetween(earlier[1], earlier[3]).removed_mirrors, ElementsAre("m"));
  EXPECT_EQ(entries.size(), 1);
}

TEST_F(CatalogStore, ATopicThatLeavesTakesItsEntryAndItsRecords) {
  const state::TopicRecord other = {
      .name = "u", .mirror = "m", .id = TopicId::FromRandomBits(3, 4)};
  Store({.mirrors = {Mirror("m", 1)}, .topics = {topic, other}});
  const kmirror_record_key key = {kmirror_text("m"), ToC(kId), 0};
  const std::string record = Encode(state::PartitionRecord{.catalog_version = CatalogVersion(1)});
  EXPECT_FALSE(kmirror_catalog_is_obsolete(Load().get(), &key, ToC(record)));

  Store({.topics = {other}, .removed_topics = {"t", "u"}});
  EXPECT_FALSE(entries.contains("topic/t"));
  EXPECT_TRUE(entries.contains("topic/u"));
  EXPECT_TRUE(kmirror_catalog_is_obsolete(Load().get(), &key, ToC(record)));
}

TEST_F(CatalogStore, ANodeThatCannotReadSecretsErasesThemOnlyForANewAddress) {
  Store({.mirrors = {Mirror("m", 1)}});
  for (const auto& [key, entry] : entries) {
    EXPECT_EQ(absl::StrContains(entry.value, "hunter2"), entry.secret) << key;
  }
  const Handle blind = Load(/*with_secrets=*/false);
  state::MirrorRecord mirror = *blind->value->FindMirror("m");
  EXPECT_EQ(mirror.config, (Properties{{"bootstrap.servers", "a:1"}}));
  mirror.discovery_patterns = {".*"};
  Store(*blind->value, {.version = CatalogVersion(2), .mirrors = {mirror}});
  EXPECT_EQ(Load()->value->FindMirror("m")->config, Mirror("m", 1).config);

  mirror.config["bootstrap.servers"] = "b:1";
  Store(*blind->value, {.version = CatalogVersion(3), .mirrors = {mirror}});
  EXPECT_EQ(Load()->value->FindMirror("m")->config, mirror.config);
}

TEST_F(CatalogStore, TheEngineHearsOfSecretsThatComeLateButNotOfOldVersions) {
  MetadataLogAdapter adapter({});
  std::vector<CatalogChange> told;
  const auto announce = [&](const Handle& catalog) {
    adapter.OnCatalog(catalog->value, [&](CatalogChange change) { told.push_back(change); });
  };
  const Handle empty = Load();
  Store({.mirrors = {Mirror("m", 1)}});
  announce(Load(/*with_secrets=*/false));
  announce(Load());
  announce(Load());
  announce(empty);
  ASSERT_EQ(told.size(), 2);
  EXPECT_EQ(told[1], expected.Snapshot());
}

TEST_F(CatalogStore, AnswersAWriteGateAndAStore) {
  Store(
      {.mirrors = {Mirror("m", 1), Mirror("n", 1)},
       .topics = {topic, {.name = "s", .mirror = "n", .desired = state::DesiredState::kStopped}}});
  const Handle catalog = Load();
  const auto gate = [&](const char* name, TopicId id) {
    return kmirror_catalog_gate(catalog.get(), kmirror_text(name), ToC(id));
  };
  EXPECT_EQ(gate("t", kId), KMIRROR_GATE_MIRRORED);
  EXPECT_EQ(gate("t", TopicId::FromRandomBits(3, 4)), KMIRROR_GATE_NONE);
  EXPECT_EQ(gate("s", kId), KMIRROR_GATE_STOPPED);
  EXPECT_EQ(kmirror_catalog_gate(nullptr, kmirror_text("x"), {}), KMIRROR_GATE_MIRRORED);

  kmirror_slice names[2] = {};
  EXPECT_EQ(kmirror_catalog_mirrors(catalog.get(), names, 1), 2);
  EXPECT_EQ(Text(names[0]) + Text(names[1]), "m");
  EXPECT_EQ(kmirror_catalog_topics(catalog.get(), kmirror_text("n"), names, 2), 1);
  EXPECT_EQ(Text(names[0]), "s");

  const std::string record = Encode(state::PartitionRecord{.catalog_version = CatalogVersion(1)});
  const kmirror_record_key live = {kmirror_text("m")};
  const kmirror_record_key deleted = {kmirror_text("deleted")};
  EXPECT_FALSE(kmirror_catalog_is_obsolete(catalog.get(), &live, ToC(record)));
  EXPECT_TRUE(kmirror_catalog_is_obsolete(catalog.get(), &deleted, ToC(record)));
  EXPECT_FALSE(kmirror_catalog_is_obsolete(catalog.get(), &deleted, kmirror_text("?")));

  const kmirror_record_version stored = {5, 1};
  EXPECT_EQ(kmirror_check_record_write(nullptr, stored), KMIRROR_OK);
  EXPECT_EQ(kmirror_check_record_write(&stored, {4, 2}), KMIRROR_FENCED);
  EXPECT_EQ(kmirror_check_record_write(&stored, {5, 3}), KMIRROR_CONFLICT);
}

TEST_F(CatalogStore, AnswersAGuardUntilItIsRemoved) {
  const auto guard = [&](const char* name) {
    return kmirror_catalog_guard(Load().get(), kmirror_text(name), ToC(kId));
  };
  Store({.mirrors = {Mirror("m", 1)},
         .topics = {topic},
         .guards = {{.topic = "closed", .topic_id = kId, .fence = ClaimId(1)},
                    {.topic = "held", .topic_id = kId, .hold = ClaimId(1)}}});
  EXPECT_EQ(guard("closed"), KMIRROR_GUARD_REFUSES_RECORDS);
  EXPECT_EQ(guard("held"), KMIRROR_GUARD_HOLDS_ACKS | KMIRROR_GUARD_REFUSES_TRANSACTIONS);
  EXPECT_EQ(guard("t"), KMIRROR_GUARD_FAILS_ACKS);
  state::Catalog known = expected;

  Store({.removed_guards = {"closed"}});
  EXPECT_EQ(guard("closed"), 0);
  known.Apply(ChangeBetween(known, *Load()->value));
  EXPECT_EQ(known.Snapshot(), expected.Snapshot());
}

TEST_F(CatalogStore, AnswersRetentionAndTheCleaner) {
  Store({.mirrors = {Mirror("m", 1)},
         .topics = {topic,
                    {.name = "time", .mirror = "m", .own_retention = {{"retention.ms", "1"}}},
                    {.name = "size", .mirror = "m", .own_retention = {{"retention.bytes", "1"}}},
                    {.name = "stopped", .mirror = "m", .desired = state::DesiredState::kStopped}}});
  const Handle catalog = Load();
  const auto allowed = [&](const char* name, TopicId id = kId) {
    return kmirror_catalog_cleanup(catalog.get(), kmirror_text(name), ToC(id));
  };
  constexpr uint32_t kAll =
      KMIRROR_CLEANUP_BY_TIME | KMIRROR_CLEANUP_BY_SIZE | KMIRROR_CLEANUP_COMPACTS_FREELY;
  EXPECT_EQ(allowed("t"), 0);
  EXPECT_EQ(allowed("time"), KMIRROR_CLEANUP_BY_TIME);
  EXPECT_EQ(allowed("size"), KMIRROR_CLEANUP_BY_SIZE);
  EXPECT_EQ(allowed("stopped"), kAll);
  EXPECT_EQ(allowed("ordinary"), kAll);
  EXPECT_EQ(allowed("t", TopicId::FromRandomBits(3, 4)), kAll);
  EXPECT_EQ(kmirror_catalog_cleanup(nullptr, kmirror_text("ordinary"), {}), 0);
  EXPECT_EQ(kmirror_catalog_cleanup(catalog.get(), {nullptr, 3}, {}), 0);
}

TEST_F(CatalogStore, RefusesEntriesThatItCannotTrust) {
  Store({.mirrors = {Mirror("m", 1)}});
  const auto load = [](const std::string& value) {
    const kmirror_slice only = ToC(value);
    kmirror_catalog* catalog = nullptr;
    return kmirror_catalog_load(&only, 1, &catalog);
  };
  EXPECT_EQ(load("?"), KMIRROR_CORRUPT);
  EXPECT_EQ(load(entries.at("mirror/m").value), KMIRROR_CORRUPT);
  EXPECT_THAT(kmirror_last_error(), HasSubstr("\"version\""));
  EXPECT_EQ(load({'\0', '\x63'}), KMIRROR_UNSUPPORTED);
}

TEST(MetadataLogAdapter, ServesAHostThatKnowsNoReplicas) {
  kmirror_metadata_log table = {};
  table.ensure_topics = [](void*, const kmirror_topic_write* write, size_t /*count*/) {
    EXPECT_EQ(write->topic.partition_count, 2);
    kmirror_complete(write->token);
  };
  table.describe_topics = [](void*, const kmirror_topic_query* query, size_t /*count*/) {
    const kmirror_topic topic = {query->name, ToC(kId), 2};
    kmirror_complete_topic(query->token, &topic);
  };
  MetadataLogAdapter adapter(table);
  Slot<std::vector<absl::Status>> ensured;
  adapter.EnsureTopics({{"t", kId, 2, 3}}, ensured.callback());
  EXPECT_THAT(ensured.result->value(), ElementsAre(absl::OkStatus()));
  Slot<std::vector<Result<std::optional<LocalTopic>>>> described;
  adapter.DescribeTopics({"t"}, described.callback());
  EXPECT_EQ(described.result->value().at(0).value(), (LocalTopic{"t", kId, 2, 0}));
}

TEST(MetadataLogAdapter, PassesReplicasBothWays) {
  kmirror_metadata_log table = {};
  table.ensure_replicated_topics = [](void*, const kmirror_replicated_topic_write* write, size_t) {
    EXPECT_EQ(write->replicas, 3);
    kmirror_complete(write->token);
  };
  Slot<std::vector<absl::Status>> ensured;
  MetadataLogAdapter(table).EnsureTopics({{"t", kId, 2, 3}}, ensured.callback());
  EXPECT_THAT(ensured.result->value(), ElementsAre(absl::OkStatus()));

  const kmirror_topic topic = {kmirror_text("t"), ToC(kId), 2};
  Slot<std::optional<LocalTopic>> slot;
  EXPECT_EQ(kmirror_complete_replicated_topic(slot.token(), &topic, 3), KMIRROR_OK);
  EXPECT_EQ(slot.result->value(), (LocalTopic{"t", kId, 2, 3}));
  EXPECT_EQ(kmirror_complete_replicated_topic(slot.token(), &topic, -1), KMIRROR_INVALID);
}

TEST(SyncTargetAdapter, ListsDeletesAndRenewsGroupOffsets) {
  kmirror_sync_target table = {};
  table.list_group_offsets = [](void*, const kmirror_offsets_query* query, size_t /*count*/) {
    EXPECT_EQ(query->partition.index, 3);
    EXPECT_EQ(FromC(query->topic_id), kId);
    const kmirror_stored_offset stored = {
        {{query->partition.topic, KMIRROR_GROUP_SHARE}, 9, 2, kmirror_text("x")}, true};
    kmirror_complete_stored_offsets(query->token, &stored, 1);
  };
  table.change_group_offsets = [](void*, const kmirror_group_change* change, size_t /*count*/) {
    Input in;
    EXPECT_EQ(FromC(in, change->leadership), kLeadership);
    ASSERT_EQ(change->offset_count, 1);
    EXPECT_EQ(change->offsets->offset, 7);
    EXPECT_THAT(EachFromC(in, change->renewed, change->renewed_count), ElementsAre(Group{"r"}));
    kmirror_complete_groups(change->token, change->deleted, change->deleted_count);
  };
  const auto target = AdaptSyncTarget(table);
  Slot<std::vector<Result<std::vector<StoredGroupOffset>>>> listed;
  target->ListGroupOffsets({kLeadership}, listed.callback());
  const StoredGroupOffset stored = listed.result->value().at(0).value().at(0);
  EXPECT_EQ(stored.group, (Group{"t", Group::Kind::kShare}));
  EXPECT_EQ(stored.position, (GroupOffset{Offset(9), LeaderEpoch(2), "x"}));
  EXPECT_TRUE(stored.aging);

  Slot<std::vector<Result<std::vector<Group>>>> changed;
  target->CommitGroupOffsets({{.leadership = kLeadership,
                               .offsets = {{Group{"c"}, {.offset = Offset(7)}}},
                               .deleted = {Group{"d"}, Group{"e"}},
                               .renewed = {Group{"r"}}}},
                             changed.callback());
  EXPECT_THAT(changed.result->value().at(0).value(), ElementsAre(Group{"d"}, Group{"e"}));
}

TEST(SyncTargetAdapter, PassesProposalsAndGroupConfigs) {
  kmirror_sync_target table = {};
  table.check_topics = [](void*, const kmirror_topic_proposal* proposal, size_t /*count*/) {
    EXPECT_EQ(absl::StrCat(Text(proposal->topic), proposal->replicas), "t3");
    EXPECT_EQ(proposal->partition_count, 12);
    kmirror_complete_settings(proposal->token, proposal->settings, proposal->setting_count);
  };
  table.describe_group_configs = [](void*, const kmirror_group_query* query, size_t /*count*/) {
    const kmirror_setting setting = {query->group, kmirror_text("1")};
    kmirror_complete_settings(query->token, &setting, 1);
  };
  table.alter_group_configs = [](void*, const kmirror_group_config_change* change, size_t) {
    Input in;
    EXPECT_EQ(Text(change->group), "g");
    EXPECT_EQ(SettingsFromC(in, change->set, change->set_count), (Properties{{"a", "1"}}));
    EXPECT_THAT(EachFromC(in, change->removed, change->removed_count), ElementsAre("b"));
    kmirror_complete(change->token);
  };
  const auto target = AdaptSyncTarget(table);
  Slot<std::vector<Result<Properties>>> slot;
  target->CheckTopics({{"t", 3, {{"a", "1"}}, 12}}, slot.callback());
  EXPECT_EQ(slot.result->value().at(0).value(), (Properties{{"a", "1"}}));
  target->DescribeGroupConfigs({"g"}, slot.callback());
  EXPECT_EQ(slot.result->value().at(0).value(), (Properties{{"g", "1"}}));
  Slot<std::vector<absl::Status>> altered;
  target->AlterGroupConfigs({{"g", {{"a", "1"}}, {"b"}}}, altered.callback());
  EXPECT_THAT(altered.result->value(), ElementsAre(absl::OkStatus()));
}

TEST(SyncTargetAdapter, TakesResourcesAsOpenUnlessTheHostSaysOtherwise) {
  const kmirror_slice names[] = {kmirror_text("a"), kmirror_text("b"), kmirror_text("x")};
  const kmirror_group_topics groups[] = {{kmirror_text("g"), names, 1},
                                         {kmirror_text("g"), names + 1, 1}};
  kmirror_resources resources = {sizeof(resources), names, 2, groups, 2, names + 2, 1};
  const auto describe = [](void* context, kmirror_token token) {
    kmirror_complete_resources(token, static_cast<kmirror_resources*>(context));
  };
  const auto target = AdaptSyncTarget({.context = &resources, .describe_resources = describe});
  Slot<LocalResources> slot;
  target->DescribeResources(slot.callback());
  EXPECT_TRUE(slot.result->value().open_without_acls);
  EXPECT_THAT(slot.result->value().topics, ElementsAre("a", "b"));
  EXPECT_THAT(slot.result->value().groups.at("g"), ElementsAre("a", "b"));
  EXPECT_THAT(slot.result->value().transactional_ids, ElementsAre("x"));

  resources.flags = KMIRROR_CLOSED_WITHOUT_ACLS;
  target->DescribeResources(slot.callback());
  EXPECT_FALSE(slot.result->value().open_without_acls);
  resources.flags = 1U << 20;
  target->DescribeResources(slot.callback());
  EXPECT_THAT(std::string(slot.result->status().message()), HasSubstr("a flag"));
}

TEST(SyncTargetAdapter, PassesGroupOffsets) {
  const auto commit = [](void*, const kmirror_group_commit* commits, size_t count) {
    ASSERT_EQ(count, 2);
    Input in;
    EXPECT_EQ(FromC(in, commits[0].leadership), kLeadership);
    ASSERT_EQ(commits[0].offset_count, 1);
    const kmirror_group_offset& offset = commits[0].offsets[0];
    EXPECT_EQ(absl::StrCat(offset.offset, " ", offset.leader_epoch, Text(offset.metadata)), "9 2x");
    kmirror_fail(commits[1].token, KMIRROR_FENCED, kmirror_text("over"));
    kmirror_complete_groups(commits[0].token, &offset.group, 1);
  };
  const auto clamp = [](void*, const kmirror_group_clamp* clamps, size_t /*count*/) {
    const std::string id = absl::StrCat(clamps->offset, " ", clamps->leader_epoch);
    const kmirror_group group = {ToC(id), KMIRROR_GROUP_CONSUMER};
    kmirror_complete_groups(clamps->token, &group, 1);
  };
  const auto target =
      AdaptSyncTarget({.commit_group_offsets = commit, .clamp_group_offsets = clamp});
  const Group share{std::string("a\0b", 3), Group::Kind::kShare};
  Slot<std::vector<Result<std::vector<Group>>>> slot;
  target->CommitGroupOffsets({{kLeadership, {{share, {Offset(9), LeaderEpoch(2), "x"}}}}, {}},
                             slot.callback());
  EXPECT_THAT(slot.result->value().at(0).value(), ElementsAre(share));
  EXPECT_EQ(slot.result->value().at(1).status(), FencedError("over"));
  target->ClampGroupOffsets({{kLeadership, {LeaderEpoch(1), Offset(8)}}}, slot.callback());
  EXPECT_THAT(slot.result->value().at(0).value(), ElementsAre(Group{"8 1"}));
  target->ClampGroupOffsets({}, slot.callback());
  EXPECT_THAT(slot.result->value(), testing::IsEmpty());
  AdaptSyncTarget({})->ClampGroupOffsets({{}}, slot.callback());
  EXPECT_TRUE(IsUnsupported(slot.result->status()));
}

TEST(SyncTargetAdapter, RefusesAnAnswerWithAnUnknownKindOfGroup) {
  Slot<std::vector<Group>> slot;
  const kmirror_group group = {kmirror_text("g"), KMIRROR_GROUP_SHARE + 1};
  EXPECT_EQ(kmirror_complete_groups(slot.token(), &group, 1), KMIRROR_INVALID);
  EXPECT_THAT(std::string(slot.result->status().message()), HasSubstr("of a kind"));
}

TEST(SyncTargetAdapter, PassesTopicDefaults) {
  const auto describe = [](void*, kmirror_token token) {
    const kmirror_setting setting = {kmirror_text("retention.ms"), kmirror_text("-1")};
    kmirror_complete_settings(token, &setting, 1);
  };
  Slot<Properties> slot;
  AdaptSyncTarget({.describe_topic_defaults = describe})->DescribeTopicDefaults(slot.callback());
  EXPECT_EQ(slot.result->value(), (Properties{{"retention.ms", "-1"}}));
  AdaptSyncTarget({})->DescribeTopicDefaults(slot.callback());
  EXPECT_TRUE(IsUnsupported(slot.result->status()));
}

TEST(SyncTargetAdapter, PassesConfigsAndAcls) {
  static const Acl kAcl{
      Acl::Resource::kTopic,  "t", Acl::Pattern::kPrefixed, "User:u", "*", Acl::Operation::kAlter,
      Acl::Permission::kAllow};
  kmirror_sync_target table = {};
  table.describe_topic_configs = [](void*, const kmirror_topic_query* queries, size_t /*count*/) {
    const kmirror_setting setting = {queries->name, kmirror_text("1")};
    kmirror_complete_settings(queries->token, &setting, 1);
  };
  table.alter_topic_configs = [](void*, const kmirror_config_change* change, size_t /*count*/) {
    Input in;
    EXPECT_EQ(Text(change->topic), "t");
    EXPECT_EQ(SettingsFromC(in, change->set, change->set_count), (Properties{{"a", "1"}}));
    EXPECT_THAT(EachFromC(in, change->removed, change->removed_count), ElementsAre("b", "c"));
    kmirror_complete(change->token);
  };
  table.describe_acls = [](void*, kmirror_token token) {
    const kmirror_acl acl = {2, kmirror_text("t"), 4, kmirror_text("User:u"), kmirror_text("*"), 7,
                             3};
    kmirror_complete_acls(token, &acl, 1);
  };
  table.alter_acls = [](void*, const kmirror_acl* /*created*/, size_t created_count,
                        const kmirror_acl* deleted, size_t deleted_count, kmirror_token token) {
    Input in;
    EXPECT_EQ(created_count, 0);
    EXPECT_THAT(EachFromC(in, deleted, deleted_count), ElementsAre(kAcl));
    kmirror_complete(token);
  };
  const auto target = AdaptSyncTarget(table);
  Slot<std::vector<Result<Properties>>> configs;
  target->DescribeTopicConfigs({"t"}, configs.callback());
  EXPECT_EQ(configs.result->value().at(0).value(), (Properties{{"t", "1"}}));
  Slot<std::vector<absl::Status>> altered;
  target->AlterTopicConfigs({{"t", {{"a", "1"}}, {"b", "c"}}}, altered.callback());
  EXPECT_THAT(altered.result->value(), ElementsAre(absl::OkStatus()));
  Slot<std::vector<Acl>> acls;
  target->DescribeAcls(acls.callback());
  EXPECT_THAT(acls.result->value(), ElementsAre(kAcl));
  Slot<void> changed;
  target->AlterAcls({.deleted = {kAcl}}, changed.callback());
  EXPECT_EQ(changed.result, absl::OkStatus());
}

TEST(SyncTargetAdapter, PassesQuotas) {
  using Kind = QuotaEntity::Part::Kind;
  static const Quota kOfClient{
      {.user = {Kind::kNamed, "u"}, .client_id = {Kind::kDefault}}, "request_percentage", 12.5};
  static const Quota kOfAddress{{.ip = {Kind::kNamed, "::1"}}, "connection_creation_rate", 3};
  kmirror_sync_target table = {};
  table.describe_quotas = [](void*, kmirror_token token) {
    const kmirror_quota quota = {.user = {KMIRROR_QUOTA_NAMED, kmirror_text("u")},
                                 .client_id = {KMIRROR_QUOTA_DEFAULT},
                                 .key = kmirror_text("request_percentage"),
                                 .value = 12.5};
    kmirror_complete_quotas(token, &quota, 1);
  };
  table.alter_quotas = [](void*, const kmirror_quota* set, size_t set_count,
                          const kmirror_quota* removed, size_t removed_count, kmirror_token token) {
    Input in;
    EXPECT_THAT(EachFromC(in, set, set_count), ElementsAre(kOfClient));
    EXPECT_THAT(EachFromC(in, removed, removed_count), ElementsAre(kOfAddress));
    EXPECT_EQ(in.status(), absl::OkStatus());
    kmirror_complete(token);
  };
  const auto target = AdaptSyncTarget(table);
  Slot<std::vector<Quota>> quotas;
  target->DescribeQuotas(quotas.callback());
  EXPECT_THAT(quotas.result->value(), ElementsAre(kOfClient));
  Slot<void> changed;
  target->AlterQuotas({.set = {kOfClient}, .removed = {kOfAddress}}, changed.callback());
  EXPECT_EQ(changed.result, absl::OkStatus());
}

TEST(SyncTargetAdapter, PassesScramUsersAndFreeSpaceUnlessTheTableIsOlder) {
  kmirror_sync_target table = {.size = sizeof(kmirror_sync_target)};
  table.describe_scram_users = [](void*, kmirror_token token) {
    const kmirror_scram_user user = {kmirror_text("u"), KMIRROR_SCRAM_SHA_512};
    kmirror_complete_scram_users(token, &user, 1);
  };
  table.describe_free_space = [](void*, kmirror_token token) {
    kmirror_complete_free_space(token, int64_t{1} << 40);
  };
  Slot<std::vector<ScramUser>> users;
  Slot<int64_t> space;
  const auto ask = [&] {
    const auto target = AdaptSyncTarget(Input().Sized(&table, "the table", sizeof(size_t)));
    target->DescribeScramUsers(users.callback());
    target->DescribeFreeSpace(space.callback());
  };
  ask();
  EXPECT_THAT(users.result->value(), ElementsAre(ScramUser{"u", ScramUser::Mechanism::kSha512}));
  EXPECT_EQ(space.result->value(), int64_t{1} << 40);
  table.size = offsetof(kmirror_sync_target, describe_quotas);
  ask();
  EXPECT_TRUE(IsUnsupported(users.result->status()));
  EXPECT_TRUE(IsUnsupported(space.result->status()));
}

TEST(Token, AMalformedQuotaUserOrFreeSpaceFailsTheCall) {
  const auto fails = [](const kmirror_quota& quota, const char* cause) {
    Slot<std::vector<Quota>> slot;
    EXPECT_EQ(kmirror_complete_quotas(slot.token(), &quota, 1), KMIRROR_INVALID) << cause;
    EXPECT_THAT(std::string(slot.result.value().status().message()), HasSubstr(cause));
  };
  const kmirror_quota_part each = {KMIRROR_QUOTA_DEFAULT};
  fails({}, "or else an IP address");
  fails({.client_id = each, .ip = each}, "or else an IP address");
  fails({.user = {KMIRROR_QUOTA_NAMED + 1}}, "of a kind");
  fails({.user = {KMIRROR_QUOTA_DEFAULT, kmirror_text("u")}}, "has a name");
  fails({.user = each, .value = std::numeric_limits<double>::quiet_NaN()}, "not finite");

  Slot<std::vector<ScramUser>> users;
  const kmirror_scram_user user = {kmirror_text("u"), 0};
  EXPECT_EQ(kmirror_complete_scram_users(users.token(), &user, 1), KMIRROR_INVALID);
  EXPECT_THAT(kmirror_last_error(), HasSubstr("mechanism"));
  Slot<int64_t> space;
  EXPECT_EQ(kmirror_complete_free_space(space.token(), -1), KMIRROR_INVALID);
  EXPECT_THAT(kmirror_last_error(), HasSubstr("negative"));
}

}  // namespace
}  // namespace kmirror::capi
