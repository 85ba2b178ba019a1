#include "tests/capi/through_c.h"

#include <span>
#include <utility>
#include <vector>

#include "gtest/gtest.h"
#include "kmirror/capi/internal/catalog_entries.h"
#include "kmirror/capi/internal/log_store_adapter.h"
#include "kmirror/capi/internal/metadata_log_adapter.h"
#include "kmirror/capi/internal/values.h"
#include "kmirror/state/record_codec.h"

namespace kmirror::capi {
namespace {

using Lead = const kmirror_leadership*;
using Token = kmirror_token;

template <typename T>
auto Cpp(const T& value) {
  Input in;
  return FromC(in, value);
}

kmirror_code Complete(Token token, const absl::Cord& bytes) {
  return kmirror_complete_bytes(token, ToC(std::string(bytes)));
}

kmirror_code Complete(Token token, const state::PartitionRecord& record) {
  return kmirror_complete_bytes(token,
                                ToC(record == state::PartitionRecord() ? "" : Encode(record)));
}

kmirror_code Complete(Token token, const AppendResult& log) {
  return kmirror_complete_append(token, log.end.value(), log.committed_end.value());
}

kmirror_code Complete(Token token, Offset offset) {
  return kmirror_complete_offset(token, offset.value());
}

kmirror_code Complete(Token token, const std::optional<LocalTopic>& topic) {
  if (!topic) return kmirror_complete_topic(token, nullptr);
  const kmirror_topic view = ToC(*topic);
  return kmirror_complete_replicated_topic(token, &view, topic->replicas);
}

kmirror_code Complete(Token token, const LogDescription& log) {
  const auto epochs = Map(log.epochs.entries(), [](const epoch::EpochStart& entry) {
    return kmirror_epoch_start{entry.epoch.value(), entry.start.value()};
  });
  kmirror_log_description view = {sizeof(view),    log.start.value(),
                                  log.end.value(), log.committed_end.value(),
                                  epochs.data(),   epochs.size()};
  if (log.never_held_batch) view.flags |= KMIRROR_LOG_NEVER_HELD_BATCH;
  if (log.tiered_storage) view.flags |= KMIRROR_LOG_TIERED;
  if (log.tier.draining) view.flags |= KMIRROR_LOG_DRAINING;
  if (log.tier.upload_held) view.flags |= KMIRROR_LOG_UPLOAD_HELD;
  view.local_start = log.tier.local_start.value();
  view.cut_floor = log.tier.cut_floor.value();
  view.room_bytes = log.tier.room_bytes;
  view.tier_trouble = {log.tier.trouble.data(), log.tier.trouble.size()};
  return kmirror_complete_description(token, &view);
}

kmirror_code Complete(Token token, const std::vector<BrokerId>& brokers) {
  const auto ids = Map(brokers, [](BrokerId id) { return id.value(); });
  return kmirror_complete_brokers(token, ids.data(), ids.size());
}

kmirror_code Complete(Token token, const std::vector<txn::OpenTransaction>& transactions) {
  const auto views = Map(transactions, [](const txn::OpenTransaction& open) {
    return kmirror_open_transaction{open.producer_id.value(), open.producer_epoch,
                                    open.coordinator_epoch, open.first_offset.value()};
  });
  return kmirror_complete_transactions(token, views.data(), views.size());
}

kmirror_code Complete(Token token, const std::vector<PreservedTail>& tails) {
  const auto views = Map(tails, [](const PreservedTail& tail) {
    return kmirror_preserved_tail{ToC(tail.partition),
                                  tail.id,
                                  ToC(tail.topic_id),
                                  tail.offsets.begin.value(),
                                  tail.offsets.end.value(),
                                  tail.cut.value(),
                                  tail.bytes,
                                  absl::ToUnixMillis(tail.time),
                                  ToC(tail.location)};
  });
  const auto ids = Map(tails, [](const PreservedTail& tail) {
    return Map(tail.kept_transactions, [](ProducerId id) { return id.value(); });
  });
  const auto kept =
      Map(ids, [](const auto& its) { return kmirror_producers{its.data(), its.size()}; });
  return kmirror_complete_tails_keeping(token, views.data(), kept.data(), views.size());
}

kmirror_code Complete(Token token, const CleanupExtent& extent) {
  const auto awaited = Map(extent.awaited, [](BrokerId id) { return id.value(); });
  return kmirror_complete_cleanup(token, extent.start.value(), extent.compacted_end.value(),
                                  awaited.data(), awaited.size());
}

void End(Token token, const absl::Status& status) {
  EXPECT_EQ(status.ok() ? kmirror_complete(token)
                        : kmirror_fail(token, ToCode(status), ToC(status.message())),
            KMIRROR_OK)
      << kmirror_last_error();
}

template <typename T>
void End(Token token, const absl::StatusOr<T>& result) {
  if (!result.ok()) return End(token, result.status());
  EXPECT_EQ(Complete(token, *result), KMIRROR_OK) << kmirror_last_error();
}

auto Ending(Token token) {
  return [token](const auto& result) { End(token, result); };
}

LogStore& Logs(void* context) { return *static_cast<LogStore*>(context); }

void AddChanges(kmirror_log_store& table) {
  table.append = [](void* c, Lead lead, int64_t end, kmirror_slice batches, Token token) {
    Logs(c).Append({Cpp(*lead), Offset(end), absl::Cord(Cpp(batches))}, Ending(token));
  };
  table.restart = [](void* c, Lead lead, int64_t end, int64_t offset, Token token) {
    Logs(c).Restart({Cpp(*lead), Offset(end), Offset(offset)}, Ending(token));
  };
  table.trim = [](void* c, Lead lead, int64_t offset, Token token) {
    Logs(c).Trim({Cpp(*lead), Offset(offset)}, Ending(token));
  };
  table.set_writable = [](void* c, Lead lead, bool writable, Token token) {
    Logs(c).SetWritable({Cpp(*lead), writable}, Ending(token));
  };
  table.cut_keeping = [](void* c, Lead lead, int64_t end, int64_t offset, int64_t from,
                         kmirror_producers kept, Token token) {
    const auto preserve_from = from == -1 ? std::nullopt : std::optional(Offset(from));
    Logs(c).Cut({Cpp(*lead), Offset(end), Offset(offset), preserve_from,
                 std::vector<ProducerId>(kept.ids, kept.ids + kept.count)},
                Ending(token));
  };
  table.purge_preserved_tail = [](void* c, const kmirror_partition* of, int64_t id, Token token) {
    Logs(c).PurgePreservedTail(Cpp(*of), id, Ending(token));
  };
  table.reset_producers = [](void* c, Lead lead, Token token) {
    Logs(c).ResetProducers(Cpp(*lead), Ending(token));
  };
  table.allow_compaction = [](void* c, Lead lead, int64_t end, Token token) {
    Logs(c).AllowCompaction({Cpp(*lead), Offset(end)}, Ending(token));
  };
  table.allow_uploads = [](void* c, Lead lead, int64_t end, Token token) {
    Logs(c).AllowUploads({Cpp(*lead), Offset(end)}, Ending(token));
  };
  table.hold_cleanup = [](void* c, Lead lead, Token token) {
    Logs(c).HoldCleanup(Cpp(*lead), Ending(token));
  };
  table.preserve = [](void* c, Lead lead, int64_t begin, int64_t end, Token token) {
    Logs(c).Preserve({Cpp(*lead), {Offset(begin), Offset(end)}}, Ending(token));
  };
}

void AddQueries(kmirror_log_store& table) {
  table.describe = [](void* c, Lead lead, Token token) {
    Logs(c).Describe(Cpp(*lead), Ending(token));
  };
  table.read = [](void* c, Lead lead, int64_t offset, size_t max_bytes, Token token) {
    Logs(c).Read({Cpp(*lead), Offset(offset), max_bytes}, Ending(token));
  };
  table.await_replicas = [](void* c, Lead lead, bool all, int64_t timeout_ms, Token token) {
    const ReplicaSet replicas = all ? ReplicaSet::kAllAssigned : ReplicaSet::kInSync;
    Logs(c).AwaitReplicas({Cpp(*lead), replicas, absl::Milliseconds(timeout_ms)}, Ending(token));
  };
  table.list_open_transactions = [](void* c, Lead lead, Token token) {
    Logs(c).ListOpenTransactions(Cpp(*lead), Ending(token));
  };
  table.list_preserved_tails = [](void* c, Token token) {
    Logs(c).ListPreservedTails(Ending(token));
  };
  table.read_preserved_tail = [](void* c, const kmirror_partition* of, int64_t id,
                                 uint64_t position, size_t max_bytes, Token token) {
    Logs(c).ReadPreservedTail({Cpp(*of), id, position, max_bytes}, Ending(token));
  };
}

struct Metadata {
  MetadataLog& log;
  state::Catalog catalog;
};

// The catalog is rebuilt from its entries alone, as a C host's would be.
void ChangeCatalog(void* context, const kmirror_catalog_change* change, Token token) {
  const Metadata& host = *static_cast<Metadata*>(context);
  auto entries = ToEntries({}, host.catalog.Snapshot()).put;
  for (const kmirror_slice& key : std::span(change->removed, change->removed_count)) {
    entries.erase(Cpp(key));
  }
  for (const kmirror_catalog_entry& entry : std::span(change->put, change->put_count)) {
    entries[Cpp(entry.key)].value = Cpp(entry.value);
  }
  const auto values = Map(entries, [](const auto& entry) { return ToC(entry.second.value); });
  kmirror_catalog* next = nullptr;
  ASSERT_EQ(kmirror_catalog_load(values.data(), values.size(), &next), KMIRROR_OK);
  EXPECT_EQ(kmirror_catalog_version(next), change->version);
  host.log.ChangeCatalog(ChangeBetween(host.catalog, *next->value), Ending(token));
  kmirror_catalog_destroy(next);
}

state::PartitionKey Request(const kmirror_record_query& query) { return Cpp(query.key); }
std::string Request(const kmirror_topic_query& query) { return Cpp(query.name); }

LocalTopic Request(const kmirror_replicated_topic_write& write) {
  Input in;
  return FromC(in, write.topic, write.replicas);
}

EpochBump Request(const kmirror_epoch_bump& bump) {
  return {Cpp(bump.leadership), LeaderEpoch(bump.at_least)};
}

// The store checks the version that the C API gave beside the value.
PartitionWrite Request(const kmirror_record_write& write) {
  state::PartitionRecord record = state::DecodePartitionRecord(Cpp(write.value)).value();
  record.leader_epoch = LeaderEpoch(write.version.leader_epoch);
  record.state_epoch = state::StateEpoch(write.version.state_epoch);
  return {Cpp(write.key), std::move(record)};
}

template <auto kMethod, typename Item>
void Each(void* context, const Item* items, size_t count) {
  const std::span<const Item> all(items, count);
  auto done = [tokens = Map(all, [](const Item& item) { return item.token; })](auto results) {
    for (size_t i = 0; i < tokens.size(); ++i) {
      results.ok() ? End(tokens[i], results->at(i)) : End(tokens[i], results.status());
    }
  };
  (static_cast<Metadata*>(context)->log.*kMethod)(
      Map(all, [](const Item& item) { return Request(item); }), std::move(done));
}

struct MetadataThroughC {
  explicit MetadataThroughC(Metadata stored) : host(std::move(stored)) {}

  Metadata host;
  MetadataLogAdapter adapter{{.size = sizeof(kmirror_metadata_log),
                              .context = &host,
                              .change_catalog = ChangeCatalog,
                              .load_records = Each<&MetadataLog::LoadRecords>,
                              .store_records = Each<&MetadataLog::StoreRecords>,
                              .describe_topics = Each<&MetadataLog::DescribeTopics>,
                              .raise_leader_epochs = Each<&MetadataLog::RaiseLeaderEpochs>,
                              .ensure_replicated_topics = Each<&MetadataLog::EnsureTopics>}};
};

}  // namespace

std::shared_ptr<LogStore> ThroughC(LogStore& host) {
  kmirror_log_store table = {.size = sizeof(table), .context = &host};
  AddChanges(table);
  AddQueries(table);
  return AdaptLogStore(table);
}

std::shared_ptr<MetadataLog> ThroughC(MetadataLog& host, const state::Catalog& catalog) {
  const auto both = std::make_shared<MetadataThroughC>(Metadata{host, catalog});
  both->adapter.OnCatalog(std::make_shared<state::Catalog>(catalog),
                          [](const state::CatalogChange& /*change*/) {});
  return {both, &both->adapter};
}

}  // namespace kmirror::capi
