#include "kmirror/adapters/disk/internal/metadata/keyed_file.h"

#include <random>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "kmirror/adapters/disk/internal/files/batch_reader.h"
#include "kmirror/adapters/disk/internal/files/files.h"
#include "kmirror/adapters/disk/internal/files/try.h"
#include "kmirror/adapters/disk/internal/log/segment.h"
#include "kmirror/wire/internal/batch_layout.h"
#include "kmirror/wire/internal/crc32c.h"
#include "kmirror/wire/records.h"

namespace kmirror::disk {
namespace {

constexpr size_t kEntryOverheadBytes = 32;
// A file is compacted once it is this much larger than twice what it holds.
constexpr uint64_t kSlackBytes = uint64_t{64} << 10;
constexpr size_t kCompactedBatchBytes = size_t{1} << 20;

std::string SegmentPath(const std::string& directory) {
  return JoinPath(directory, NumberedName(0, kLogSuffix));
}

size_t EntryWeight(const std::string& key, const std::string& value) {
  return kEntryOverheadBytes + key.size() + value.size();
}

wire::Batch NewBatch(Offset base, ProducerId mark) {
  return {.base_offset = base,
          .leader_epoch = LeaderEpoch(0),
          .producer_id = mark,
          .producer_epoch = 0};
}

ProducerId RandomMark() {
  std::random_device source;
  return ProducerId(std::uniform_int_distribution<int64_t>()(source));
}

// Whether `bytes` begin with a sound batch of the file with this mark.
bool IsMarkedBatch(absl::string_view bytes, ProducerId mark) {
  if (bytes.size() < wire::kBatchHeaderBytes || bytes[wire::layout::kMagicAt] != 2) return false;
  const absl::StatusOr<wire::BatchHeader> header = wire::ParseBatchHeader(bytes);
  if (!header.ok() || header->size > bytes.size() || header->producer_id != mark) return false;
  return header->crc ==
         wire::Crc32c(bytes.substr(0, header->size).substr(wire::layout::kAttributesAt));
}

}  // namespace

size_t WeightOf(const std::vector<StateEntry>& entries) {
  size_t weight = 0;
  for (const auto& [key, value] : entries) {
    weight += kEntryOverheadBytes + key.size() + (value ? value->size() : 0);
  }
  return weight;
}

absl::Status KeyedFile::Create(Environment& environment, const std::string& directory) {
  FileSystem& files = environment.files();
  const std::string path = SegmentPath(directory);
  TRY(MakeDirectoryDurably(files, directory));
  const absl::Status found = files.Stat(path).status();
  if (!absl::IsNotFound(found)) return found.ok() ? files.Sync(directory) : found;
  TRY_ASSIGN(std::string first, wire::EncodeBatch(NewBatch(Offset(0), RandomMark())));
  return ReplaceFileDurably(files, path, absl::Cord(std::move(first)));
}

absl::StatusOr<KeyedFile> KeyedFile::Open(Environment& environment, const std::string& directory) {
  KeyedFile file(environment, SegmentPath(directory));
  TRY(file.Replay());
  return file;
}

absl::Status KeyedFile::Replay() {
  TRY_ASSIGN(const FileInfo file, files().Stat(path_));
  BatchReader reader(files(), {path_, 0, file.size}, wire::CrcCheck::kVerify);
  while (const wire::BatchHeader* batch = reader.Next()) {
    absl::StatusOr<std::vector<wire::Record>> records = wire::DecodeBatch(reader.bytes());
    if (!records.ok()) return CorruptFile(path_, records.status().message());
    for (wire::Record& record : *records) {
      if (!record.key) return CorruptFile(path_, "a record has no key");
      Apply(*std::move(record.key), std::move(record.value));
    }
    if (size_ == 0) mark_ = batch->producer_id;
    size_ += batch->size;
    end_ = batch->next_offset();
  }
  if (file.size == 0) return CorruptFile(path_, "it is empty");
  // The first batch was synced before the file had its name.
  if (!IsCorrupt(reader.status()) || size_ == 0) return reader.status();
  TRY(CheckTorn(file.size, reader.status()));
  torn_ = true;
  environment_->Warn(absl::StrCat(reader.status().message(), "; dropping that unfinished write"));
  return absl::OkStatus();
}

absl::Status KeyedFile::CheckTorn(uint64_t file_size, const absl::Status& defect) const {
  if (file_size - size_ > wire::kBatchBytesMax) return defect;
  TRY_ASSIGN(absl::Cord bytes, ReadBytes(files(), path_, size_, file_size - size_));
  for (absl::string_view rest = bytes.Flatten(); !rest.empty(); rest.remove_prefix(1)) {
    if (IsMarkedBatch(rest, mark_)) return defect;
  }
  return absl::OkStatus();
}

void KeyedFile::Apply(std::string key, std::optional<std::string> value) {
  if (const auto old = entries_.find(key); old != entries_.end()) {
    live_bytes_ -= EntryWeight(old->first, old->second);
    entries_.erase(old);
  }
  if (!value) return;
  live_bytes_ += EntryWeight(key, *value);
  entries_.emplace(std::move(key), *std::move(value));
}

absl::Status KeyedFile::Write(std::vector<StateEntry> entries) {
  if (!failure_.ok() || entries.empty()) return failure_;
  if (entries.size() > wire::kDecodedItemsMax) {
    return absl::InvalidArgumentError("a write has too many entries");
  }
  const int64_t now_ms = absl::ToUnixMillis(absl::Now());
  wire::Batch batch = NewBatch(end_, mark_);
  for (auto& [key, value] : entries) {
    batch.records.push_back(
        {.timestamp_ms = now_ms, .key = std::move(key), .value = std::move(value)});
  }
  TRY_ASSIGN(std::string bytes, wire::EncodeBatch(batch));
  TRY(Store(std::move(bytes)));
  end_ = end_ + std::ssize(batch.records);
  for (wire::Record& record : batch.records) Apply(*std::move(record.key), std::move(record.value));
  // The write stands, whatever becomes of this.
  if (size_ > 2 * live_bytes_ + kSlackBytes) Compact().IgnoreError();
  return absl::OkStatus();
}

absl::Status KeyedFile::Store(std::string batch) {
  if (torn_) {
    TRY(files().Truncate(path_, size_));
    if (const absl::Status synced = files().Sync(path_); !synced.ok()) return Fail(synced);
  }
  torn_ = true;
  const size_t size = batch.size();
  TRY(files().Write(path_, size_, absl::Cord(std::move(batch))));
  if (const absl::Status synced = files().Sync(path_); !synced.ok()) return Fail(synced);
  torn_ = false;
  size_ += size;
  return absl::OkStatus();
}

absl::Status KeyedFile::Fail(const absl::Status& cause) {
  failure_ = CorruptError(absl::StrCat(cause.message(), "; restart once the disk is sound"));
  environment_->Warn(std::string(failure_.message()));
  return OutcomeUnknownError(cause.message());
}

absl::Status KeyedFile::Compact() {
  TRY(failure_);
  const int64_t now_ms = absl::ToUnixMillis(absl::Now());
  absl::Cord bytes;
  Offset end(0);
  // The last batch is empty, so that damage to any other is not taken for a torn write.
  auto entry = entries_.begin();
  for (bool last = false; !last;) {
    last = entry == entries_.end();
    wire::Batch batch = NewBatch(end, mark_);
    for (size_t weight = 0; entry != entries_.end(); ++entry) {
      weight += EntryWeight(entry->first, entry->second);
      if (weight > kCompactedBatchBytes && !batch.records.empty()) break;
      batch.records.push_back(
          {.timestamp_ms = now_ms, .key = entry->first, .value = entry->second});
    }
    TRY_ASSIGN(std::string encoded, wire::EncodeBatch(batch));
    bytes.Append(std::move(encoded));
    end = end + (last ? 1 : std::ssize(batch.records));
  }

  const std::string temporary = TemporaryPath(path_);
  absl::Status status = files().Create(temporary);
  if (status.ok()) status = files().Write(temporary, 0, bytes);
  if (status.ok()) status = files().Sync(temporary);
  if (status.ok()) status = files().Rename(temporary, path_);
  if (!status.ok()) {
    files().Remove(temporary).IgnoreError();
    return status;
  }
  size_ = bytes.size();
  end_ = end;
  torn_ = false;
  status = files().Sync(ParentOf(path_));
  return status.ok() ? status : Fail(status);
}

}  // namespace kmirror::disk
