#include "kmirror/adapters/disk/internal/log/partition_files.h"

#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "kmirror/adapters/disk/internal/files/fields.h"
#include "kmirror/adapters/disk/internal/files/files.h"
#include "kmirror/adapters/disk/internal/files/try.h"
#include "kmirror/wire/internal/bytes.h"
#include "kmirror/wire/internal/crc32c.h"

namespace kmirror::disk {
namespace {

using wire::AppendBigEndian;

constexpr TextFormat kTopicIdFormat = {.version = 0, .checksummed = false};
constexpr int kEpochsVersion = 0;
constexpr TextFormat kLogStartFormat = {.version = 1};

void AppendProducer(std::string& out, const txn::ProducerState& producer) {
  const txn::RecentBatch last =
      producer.recent.empty() ? txn::RecentBatch{} : producer.recent.back();
  AppendBigEndian<int64_t>(out, producer.id.value());
  AppendBigEndian<int16_t>(out, producer.epoch);
  AppendBigEndian<int32_t>(out, last.last_sequence);
  AppendBigEndian<int64_t>(out, last.last_offset.value());
  AppendBigEndian<int32_t>(out, static_cast<int32_t>(last.last_offset - last.base_offset));
  AppendBigEndian<int64_t>(out, producer.last_timestamp_ms);
  AppendBigEndian<int32_t>(out, producer.coordinator_epoch);
  AppendBigEndian<int64_t>(out, producer.transaction_start.value());
}

txn::ProducerState ReadProducer(wire::ByteCursor& in) {
  txn::ProducerState producer;
  producer.id = ProducerId(in.Read<int64_t>());
  producer.epoch = in.Read<int16_t>();
  const auto last_sequence = in.Read<int32_t>();
  const Offset last_offset(in.Read<int64_t>());
  const int64_t delta = in.Read<int32_t>();
  producer.last_timestamp_ms = in.Read<int64_t>();
  producer.coordinator_epoch = in.Read<int32_t>();
  producer.transaction_start = Offset(in.Read<int64_t>());
  if (last_offset.known() && delta >= 0) {
    // Sequences wrap from 2^31 - 1 to 0.
    const auto first_sequence =
        static_cast<int32_t>((last_sequence - delta) & std::numeric_limits<int32_t>::max());
    producer.recent.push_back({first_sequence, last_sequence, last_offset - delta, last_offset});
  }
  return producer;
}

}  // namespace

std::string FormatTopicId(const TopicId& id) {
  return Fields::Format(kTopicIdFormat, {{"topic_id", id.ToString()}});
}

absl::StatusOr<TopicId> ReadTopicId(FileSystem& files, const std::string& path) {
  TRY_ASSIGN(const Fields fields, Fields::Read(files, path, kTopicIdFormat));
  TRY_ASSIGN(const std::string text, fields.Text("topic_id"));
  const std::optional<TopicId> id = TopicId::Parse(text);
  if (!id) return CorruptFile(path, "its topic_id is not an id");
  return *id;
}

std::string FormatEpochs(const epoch::EpochHistory& epochs) {
  std::string text = absl::StrCat(kEpochsVersion, "\n", epochs.entries().size(), "\n");
  for (const auto& [epoch, start] : epochs.entries()) {
    absl::StrAppend(&text, epoch.value(), " ", start.value(), "\n");
  }
  return text;
}

absl::StatusOr<epoch::EpochHistory> ReadEpochs(FileSystem& files, const std::string& path) {
  TRY_ASSIGN(const std::string text, ReadSmallFile(files, path));
  // The version, the count, the entries, and nothing after the last newline.
  const std::vector<absl::string_view> lines = absl::StrSplit(text, '\n');
  int version = 0;
  size_t count = 0;
  if (!absl::SimpleAtoi(lines[0], &version)) return CorruptFile(path, "it has no version");
  if (version > kEpochsVersion) return NewerFormat(path, version, kEpochsVersion);
  if (lines.size() < 3 || !absl::SimpleAtoi(lines[1], &count) || count != lines.size() - 3) {
    return CorruptFile(path, "its count is wrong");
  }
  epoch::EpochHistory epochs;
  for (size_t i = 0; i < count; ++i) {
    const std::pair<absl::string_view, absl::string_view> entry = absl::StrSplit(lines[2 + i], ' ');
    int32_t epoch = 0;
    int64_t start = 0;
    if (!absl::SimpleAtoi(entry.first, &epoch) || !absl::SimpleAtoi(entry.second, &start)) {
      return CorruptFile(path, "an entry is not two numbers");
    }
    epochs.Observe(LeaderEpoch(epoch), Offset(start));
  }
  if (epochs.entries().size() != count) return CorruptFile(path, "its entries are out of order");
  return epochs;
}

std::string FormatLogStart(Offset start) {
  return Fields::Format(kLogStartFormat, {{"offset", absl::StrCat(start.value())}});
}

absl::StatusOr<Offset> ReadLogStart(FileSystem& files, const std::string& path) {
  TRY_ASSIGN(const Fields fields, Fields::Read(files, path, kLogStartFormat));
  TRY_ASSIGN(const int64_t start, fields.Number("offset"));
  return Offset(start);
}

std::string FormatProducers(const txn::ProducerTracker& producers) {
  std::string body;
  AppendBigEndian<int32_t>(body, static_cast<int32_t>(producers.producer_count()));
  for (const txn::ProducerState& producer : producers.Snapshot()) AppendProducer(body, producer);
  std::string bytes;
  AppendBigEndian<int16_t>(bytes, kSnapshotVersion);
  AppendBigEndian<uint32_t>(bytes, wire::Crc32c(body));
  return bytes + body;
}

absl::StatusOr<txn::ProducerTracker> ReadProducers(FileSystem& files, const std::string& path) {
  TRY_ASSIGN(const std::string bytes, ReadSmallFile(files, path));
  wire::ByteCursor in(bytes);
  const auto version = in.Read<int16_t>();
  if (version > kSnapshotVersion) return NewerFormat(path, version, kSnapshotVersion);
  const auto crc = in.Read<uint32_t>();
  if (crc != wire::Crc32c(in.rest())) return CorruptFile(path, "its CRC is wrong");
  std::vector<txn::ProducerState> producers;
  for (auto count = in.Read<int32_t>(); count > 0 && in.ok(); --count) {
    producers.push_back(ReadProducer(in));
  }
  if (!in.ok() || version != kSnapshotVersion) return CorruptFile(path, "it is cut short");
  return txn::ProducerTracker(producers);
}

}  // namespace kmirror::disk
