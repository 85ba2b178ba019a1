// How values cross JNI: as one byte array for each call. Encoder.java and Decoder.java are the
// other side. That needs no lookup of fields, few local references, and no "modified UTF-8".
//
// A number is big-endian and as wide as its C type. A flag is one byte, and a topic id sixteen.
// Bytes, text and lists are an int32, then that many bytes or items. A struct is its members.
#ifndef KMIRROR_PLUGIN_NATIVE_MESSAGE_H_
#define KMIRROR_PLUGIN_NATIVE_MESSAGE_H_

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/capi/kmirror.h"

namespace kmirror::jni {

static_assert(sizeof(bool) == 1 && sizeof(size_t) == sizeof(int64_t));

class Writer {
 public:
  template <typename... Values>
  explicit Writer(const Values&... values) {
    PutAll(values...);
  }

  kmirror_slice bytes() const { return {bytes_.data(), bytes_.size()}; }

 private:
  template <typename... Values>
  void PutAll(const Values&... values) {
    (Put(values), ...);
  }

  template <std::integral T>
  void Put(T number) {
    PutNumber(static_cast<uint64_t>(number), sizeof(T));
  }

  template <typename T>
  void Put(std::span<T> items) {
    Put(static_cast<int32_t>(items.size()));
    for (const T& item : items) Put(item);
  }

  void PutNumber(uint64_t number, size_t width);
  void Put(kmirror_token token);
  void Put(kmirror_slice slice);
  void Put(const kmirror_setting& setting);
  void Put(const kmirror_topic_id& id);
  void Put(const kmirror_partition& partition);
  void Put(const kmirror_leadership& leadership);
  void Put(const kmirror_catalog_entry& entry);
  void Put(const kmirror_catalog_change& change);
  void Put(const kmirror_record_key& key);
  void Put(const kmirror_group& group);
  void Put(const kmirror_group_offset& offset);
  void Put(const kmirror_acl& acl);
  void Put(const kmirror_quota_part& part);
  void Put(const kmirror_quota& quota);
  void Put(const kmirror_metric& metric);
  // These leave out the token.
  void Put(const kmirror_record_query& query);
  void Put(const kmirror_record_write& write);
  void Put(const kmirror_topic_query& query);
  void Put(const kmirror_replicated_topic_write& write);
  void Put(const kmirror_epoch_bump& bump);
  void Put(const kmirror_group_change& change);
  void Put(const kmirror_offsets_query& query);
  void Put(const kmirror_group_clamp& clamp);
  void Put(const kmirror_config_change& change);
  void Put(const kmirror_topic_proposal& proposal);
  void Put(const kmirror_group_query& query);
  void Put(const kmirror_group_config_change& change);

  std::string bytes_;
};

// What it gives points into it. It throws std::out_of_range at the end of the message.
class Reader {
 public:
  explicit Reader(std::string bytes) : bytes_(std::move(bytes)) {}

  template <typename T>
  T Get() {
    T value = {};
    Read(value);
    return value;
  }

  kmirror_slice Rest() { return Take(bytes_.size() - position_); }

 private:
  template <typename... Values>
  void ReadAll(Values&... values) {
    (Read(values), ...);
  }

  template <std::integral T>
  void Read(T& number) {
    number = static_cast<T>(ReadNumber(sizeof(T)));
  }

  template <typename T>
  void Read(std::vector<T>& items) {
    for (auto left = Get<int32_t>(); left > 0; --left) Read(items.emplace_back());
  }

  kmirror_slice Take(size_t size);
  uint64_t ReadNumber(size_t width);
  void Read(double& real);
  void Read(kmirror_slice& slice);
  void Read(kmirror_setting& setting);
  void Read(kmirror_topic_id& id);
  void Read(kmirror_partition& partition);
  void Read(kmirror_leadership& leadership);
  void Read(kmirror_epoch_start& entry);
  void Read(kmirror_open_transaction& open);
  void Read(kmirror_preserved_tail& tail);
  void Read(kmirror_record_key& key);
  void Read(kmirror_topic& topic);
  void Read(kmirror_group& group);
  void Read(kmirror_stored_offset& stored);
  void Read(kmirror_acl& acl);
  void Read(kmirror_quota_part& part);
  void Read(kmirror_quota& quota);
  void Read(kmirror_scram_user& user);
  void Read(kmirror_answer& answer);

  std::string bytes_;
  size_t position_ = 0;
};

}  // namespace kmirror::jni

#endif  // KMIRROR_PLUGIN_NATIVE_MESSAGE_H_
