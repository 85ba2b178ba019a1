// The C API's values, to and from the library's. A C value is a view of what it was made from.
#ifndef KMIRROR_CAPI_INTERNAL_VALUES_H_
#define KMIRROR_CAPI_INTERNAL_VALUES_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/string_view.h"
#include "kmirror/capi/internal/boundary.h"
#include "kmirror/capi/kmirror.h"
#include "kmirror/group_offset.h"
#include "kmirror/log_store.h"
#include "kmirror/metadata_log.h"
#include "kmirror/sync_target.h"
#include "kmirror/wire/acl.h"
#include "kmirror/wire/quota.h"
#include "kmirror/wire/scram_user.h"

namespace kmirror::capi {

// For a static_assert that a constant of the C API is the library's.
template <typename T>
constexpr bool Same(int64_t constant, T value) {
  return constant == static_cast<int64_t>(value);
}

kmirror_slice ToC(absl::string_view bytes);
kmirror_setting ToC(const Properties::value_type& setting);
kmirror_topic_id ToC(const TopicId& id);
kmirror_offset_range ToC(OffsetRange range);
kmirror_epoch_end ToC(EpochEnd end);
kmirror_epoch_start ToC(const epoch::EpochStart& entry);
kmirror_open_transaction ToC(const txn::OpenTransaction& open);
kmirror_partition ToC(const TopicPartition& partition);
kmirror_leadership ToC(const Leadership& leadership);
kmirror_record_key ToC(const state::PartitionKey& key);
kmirror_topic ToC(const LocalTopic& topic);
kmirror_group ToC(const Group& group);
kmirror_group_offset ToC(const std::pair<Group, GroupOffset>& offset);
kmirror_acl ToC(const Acl& acl);
kmirror_quota_part ToC(const QuotaEntity::Part& part);
kmirror_quota ToC(const Quota& quota);

template <typename Range, typename Function>
auto Map(Range& items, Function function) {
  std::vector<decltype(function(*items.begin()))> results;
  results.reserve(items.size());
  for (auto& item : items) results.push_back(function(item));
  return results;
}

template <typename Range>
auto EachToC(const Range& items) {
  return Map(items, [](const auto& item) { return ToC(item); });
}

// Owns what views point to, until the call that takes them has returned.
class Scratch {
 public:
  template <typename T>
  const T& Keep(T value) {
    auto kept = std::make_shared<const T>(std::move(value));
    values_.push_back(kept);
    return *kept;
  }

 private:
  std::vector<std::shared_ptr<const void>> values_;
};

// Unset for a number that is no state.
std::optional<state::PartitionState> StateOf(kmirror_state number);

TopicId FromC(const kmirror_topic_id& id);
OffsetRange FromC(kmirror_offset_range range);
EpochEnd FromC(kmirror_epoch_end end);
std::string FromC(Input& in, const kmirror_slice& text);
TopicPartition FromC(Input& in, const kmirror_partition& partition);
Leadership FromC(Input& in, const kmirror_leadership& leadership);
state::PartitionKey FromC(Input& in, const kmirror_record_key& key);
LocalTopic FromC(Input& in, const kmirror_topic& topic, int32_t replicas);
BrokerId FromC(Input& in, int32_t broker);
txn::OpenTransaction FromC(Input& in, const kmirror_open_transaction& open);
PreservedTail FromC(Input& in, const kmirror_preserved_tail& tail);
Group FromC(Input& in, const kmirror_group& group);
StoredGroupOffset FromC(Input& in, const kmirror_stored_offset& stored);
Acl FromC(Input& in, const kmirror_acl& acl);
QuotaEntity::Part FromC(Input& in, const kmirror_quota_part& part);
Quota FromC(Input& in, const kmirror_quota& quota);
ScramUser FromC(Input& in, const kmirror_scram_user& user);
LogDescription FromC(Input& in, const kmirror_log_description* description);
LocalResources FromC(Input& in, const kmirror_resources* resources);
epoch::EpochHistory EpochsFromC(Input& in, const kmirror_epoch_start* entries, size_t count);
Properties SettingsFromC(Input& in, const kmirror_setting* settings, size_t count);

template <typename T>
auto EachFromC(Input& in, const T* items, size_t count) {
  std::vector<decltype(FromC(in, *items))> values;
  for (const T& item : in.Array(items, count)) values.push_back(FromC(in, item));
  return values;
}

}  // namespace kmirror::capi

#endif  // KMIRROR_CAPI_INTERNAL_VALUES_H_
