#include "kmirror/capi/internal/metadata_log_adapter.h"

#include <utility>

#include "kmirror/capi/internal/catalog_entries.h"
#include "kmirror/capi/internal/tokens.h"
#include "kmirror/capi/internal/values.h"
#include "kmirror/state/record_codec.h"

namespace kmirror::capi {
namespace {

Result<state::PartitionRecord> DecodeRecord(Result<absl::Cord>& value) {
  if (!value.ok()) return value.status();
  if (value->empty()) return state::PartitionRecord();
  return state::DecodePartitionRecord(value->Flatten());
}

}  // namespace

void MetadataLogAdapter::OnCatalog(std::shared_ptr<const state::Catalog> catalog,
                                   absl::FunctionRef<void(state::CatalogChange)> tell) {
  const std::scoped_lock lock(mutex_);
  if (catalog->version() < catalog_->version()) return;
  state::CatalogChange change = ChangeBetween(*catalog_, *catalog);
  // Under the same version, a node may have come to read a mirror's secrets.
  if (catalog->version() == catalog_->version() && change.mirrors.empty()) return;
  tell(std::move(change));
  catalog_ = std::move(catalog);
}

std::shared_ptr<const state::Catalog> MetadataLogAdapter::catalog() {
  const std::scoped_lock lock(mutex_);
  return catalog_;
}

void MetadataLogAdapter::ChangeCatalog(state::CatalogChange change, Callback<void> done) {
  // Only the catalog that a change follows tells which entries it removes.
  const std::shared_ptr<const state::Catalog> before = catalog();
  if (absl::Status next = before->Check(change); !next.ok()) return std::move(done)(next);

  const EntryChanges entries = ToEntries(*before, change);
  std::vector<kmirror_catalog_entry> put;
  put.reserve(entries.put.size());
  for (const auto& [key, entry] : entries.put) {
    put.push_back({ToC(key), ToC(entry.value), entry.secret});
  }
  const std::vector<kmirror_slice> removed = EachToC(entries.removed);
  const kmirror_catalog_change view = {change.version.value(), put.data(), put.size(),
                                       removed.data(), removed.size()};
  Ask<void>(std::move(done), host_.change_catalog, host_.context, &view);
}

void MetadataLogAdapter::LoadRecords(std::vector<state::PartitionKey> keys,
                                     BatchCallback<state::PartitionRecord> done) {
  auto decode = [done = std::move(done)](Result<std::vector<Result<absl::Cord>>> values) mutable {
    if (!values.ok()) return std::move(done)(values.status());
    std::move(done)(Map(*values, DecodeRecord));
  };
  AskEach<absl::Cord>(std::move(decode), host_.load_records, host_.context,
                      Map(keys, [](const auto& key) { return kmirror_record_query{ToC(key)}; }));
}

void MetadataLogAdapter::StoreRecords(std::vector<PartitionWrite> writes,
                                      BatchCallback<void> done) {
  Scratch scratch;
  const auto to_c = [&](const PartitionWrite& write) {
    const state::PartitionRecord& record = write.record;
    return kmirror_record_write{ToC(write.key),
                                {record.leader_epoch.value(), record.state_epoch.value()},
                                ToC(scratch.Keep(Encode(record)))};
  };
  AskEach<void>(std::move(done), host_.store_records, host_.context, Map(writes, to_c));
}

void MetadataLogAdapter::RaiseLeaderEpochs(std::vector<EpochBump> bumps, BatchCallback<void> done) {
  const auto to_c = [](const EpochBump& bump) {
    return kmirror_epoch_bump{ToC(bump.leadership), bump.at_least.value()};
  };
  AskEach<void>(std::move(done), host_.raise_leader_epochs, host_.context, Map(bumps, to_c));
}

void MetadataLogAdapter::DescribeTopics(std::vector<std::string> names,
                                        BatchCallback<std::optional<LocalTopic>> done) {
  const auto to_c = [](const std::string& name) { return kmirror_topic_query{ToC(name)}; };
  AskEach<std::optional<LocalTopic>>(std::move(done), host_.describe_topics, host_.context,
                                     Map(names, to_c));
}

void MetadataLogAdapter::EnsureTopics(std::vector<LocalTopic> topics, BatchCallback<void> done) {
  if (host_.ensure_replicated_topics != nullptr) {
    const auto to_c = [](const LocalTopic& topic) {
      return kmirror_replicated_topic_write{ToC(topic), topic.replicas, topic.first_epoch.value()};
    };
    return AskEach<void>(std::move(done), host_.ensure_replicated_topics, host_.context,
                         Map(topics, to_c));
  }
  const auto to_c = [](const LocalTopic& topic) { return kmirror_topic_write{ToC(topic)}; };
  AskEach<void>(std::move(done), host_.ensure_topics, host_.context, Map(topics, to_c));
}

}  // namespace kmirror::capi
