#include "kmirror/internal/sync/journal_setup.h"

#include <algorithm>
#include <set>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "kmirror/internal/sync/catalog_update.h"
#include "kmirror/internal/sync/stored_topics.h"
#include "kmirror/internal/sync/topic_admission.h"
#include "kmirror/wire/internal/protocol/coordinator_records.h"

namespace kmirror::internal {
namespace {

constexpr int32_t kJournalReplicas = 3;

// Only a fetch shows the right to read. Any other trouble is left for the journal's leader to find.
Task<> CheckMayRead(Context& context, const Scope& scope, SourceClient& source, SourceTopic topic) {
  if (topic.error == ErrorCode::kTopicAuthorizationFailed) co_return MayNotReadTransactionLogs();
  if (topic.leaders.empty() || !topic.leaders[0].broker.known()) co_return absl::OkStatus();
  // A start and a sync may ask at once, and no fetcher has such a number.
  const FetchChannel channel{topic.leaders[0].broker,
                             -1000 - static_cast<int32_t>(context.RandomBits() >> 34)};
  const absl::Cleanup close = [&] { source.CloseChannel(channel); };
  FetchRequest request{.channel = channel, .max_bytes = 1};
  request.partitions.push_back({{{topic.name, 0}, topic.id}, Offset(0), kNoEpoch, 1});
  const Result<FetchResponse> response = co_await scope.Call(source, &SourceClient::Fetch, request);
  const bool refused = response.ok() && !response->partitions.empty() &&
                       response->partitions[0].error == ErrorCode::kTopicAuthorizationFailed;
  co_return refused ? MayNotReadTransactionLogs() : absl::OkStatus();
}

Task<std::optional<LocalTopic>> FindJournalTopic(Context& context, const Scope& scope) {
  std::vector<std::string> names = {state::kJournalTopic};
  CO_ASSIGN(const auto locals, FindLocalTopics(context, scope, std::move(names)));
  co_return locals.front();
}

}  // namespace

absl::Status MayNotReadTransactionLogs() {
  return absl::PermissionDeniedError(absl::StrCat(
      "a stop may tear transactions, and an exactly-once application may then repeat or lose "
      "output; to prevent that, grant the mirror's user Read on the source's topics ",
      wire::kTransactionStateTopic, " and ", wire::kConsumerOffsetsTopic));
}

Task<bool> HasTransactionLogs(Context& context, const Scope& scope, SourceClient& source) {
  DescribeClusterRequest request;
  request.topics = {wire::kTransactionStateTopic, wire::kConsumerOffsetsTopic};
  CO_ASSIGN(const SourceCluster cluster,
            scope.Call(source, &SourceClient::DescribeCluster, request));
  const auto ledger =
      std::ranges::find(cluster.topics, wire::kTransactionStateTopic, &SourceTopic::name);
  if (ledger == cluster.topics.end() || ledger->error == ErrorCode::kUnknownTopicOrPartition) {
    co_return false;
  }
  for (const SourceTopic& topic : cluster.topics) {
    CO_TRY(CheckMayRead(context, scope, source, topic));
  }
  co_return true;
}

Task<> PlanJournal(Context& context, const Scope& scope, state::MirrorRecord& mirror,
                   state::CatalogChange& change) {
  CO_ASSIGN(const std::optional<LocalTopic> local, FindJournalTopic(context, scope));
  std::set<int32_t> taken;
  for (const auto& [name, other] : context.catalog().mirrors()) {
    if (other.journal) taken.insert(other.journal->partition);
  }
  mirror.journal = {.nonce = static_cast<int64_t>(context.RandomBits()) ^
                             absl::ToUnixNanos(scope.WallTime())};
  while (taken.contains(mirror.journal->partition)) ++mirror.journal->partition;
  if (TopicNamed(context.catalog(), state::kJournalTopic) != nullptr) co_return absl::OkStatus();

  state::TopicRecord& topic = change.topics.emplace_back();
  topic.name = state::kJournalTopic;
  if (context.host().capabilities.adopts_topic_ids) {
    topic.id =
        local ? local->id : TopicId::FromRandomBits(mirror.journal->nonce, context.RandomBits());
  }
  co_return absl::OkStatus();
}

Task<> EnsureJournal(Context& context, const Scope& scope, std::string mirror) {
  CO_ASSIGN(const std::optional<LocalTopic> local, FindJournalTopic(context, scope));
  const state::MirrorRecord* record = context.catalog().FindMirror(mirror);
  const state::TopicRecord* topic = TopicNamed(context.catalog(), state::kJournalTopic);
  if (record == nullptr || !record->journal || topic == nullptr) co_return absl::OkStatus();
  const int32_t count = record->journal->partition + 1;
  if (local && !topic->IsFor(local->id)) {
    co_return ConflictError(absl::StrCat("delete the local topic ", state::kJournalTopic,
                                         ", which has taken the name of the mirrors' journal"));
  }
  if (local && local->partition_count >= count) co_return absl::OkStatus();
  std::vector<LocalTopic> wanted = {{state::kJournalTopic, topic->id, count, kJournalReplicas}};
  const auto made =
      co_await scope.Call(*context.host().metadata_log, &MetadataLog::EnsureTopics, wanted);
  const absl::Status status = made.ok() ? made->front() : made.status();
  if (status.ok()) co_return status;
  co_return RetriableError(
      absl::StrCat("cannot create the topic ", state::kJournalTopic, ": ", status.message()));
}

void PlanJournalRemoval(const state::Catalog& catalog, const std::string& mirror,
                        state::CatalogChange& change) {
  const bool in_use = std::ranges::any_of(catalog.mirrors(), [&](const auto& other) {
    return other.first != mirror && other.second.journal;
  });
  if (!in_use && TopicNamed(catalog, state::kJournalTopic) != nullptr) {
    change.removed_topics.emplace_back(state::kJournalTopic);
  }
}

}  // namespace kmirror::internal
