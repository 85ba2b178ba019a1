// A C host's metadata, as the engine sees it.
#ifndef KMIRROR_CAPI_INTERNAL_METADATA_LOG_ADAPTER_H_
#define KMIRROR_CAPI_INTERNAL_METADATA_LOG_ADAPTER_H_

#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "kmirror/capi/kmirror.h"
#include "kmirror/metadata_log.h"

namespace kmirror::capi {

class MetadataLogAdapter final : public MetadataLog {
 public:
  explicit MetadataLogAdapter(const kmirror_metadata_log& host) : host_(host) {}

  // Takes the stored catalog, from any thread. Unless it is older than the last, `tell` gets what
  // has changed: one call at a time, in order.
  void OnCatalog(std::shared_ptr<const state::Catalog> catalog,
                 absl::FunctionRef<void(state::CatalogChange)> tell);

  void ChangeCatalog(state::CatalogChange change, Callback<void> done) override;
  void LoadRecords(std::vector<state::PartitionKey> keys,
                   BatchCallback<state::PartitionRecord> done) override;
  void StoreRecords(std::vector<PartitionWrite> writes, BatchCallback<void> done) override;
  void RaiseLeaderEpochs(std::vector<EpochBump> bumps, BatchCallback<void> done) override;
  void DescribeTopics(std::vector<std::string> names,
                      BatchCallback<std::optional<LocalTopic>> done) override;
  void EnsureTopics(std::vector<LocalTopic> topics, BatchCallback<void> done) override;

 private:
  std::shared_ptr<const state::Catalog> catalog();

  const kmirror_metadata_log host_;
  std::mutex mutex_;
  std::shared_ptr<const state::Catalog> catalog_ = std::make_shared<state::Catalog>();
};

}  // namespace kmirror::capi

#endif  // KMIRROR_CAPI_INTERNAL_METADATA_LOG_ADAPTER_H_
