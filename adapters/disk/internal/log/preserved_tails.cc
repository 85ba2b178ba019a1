#include "kmirror/adapters/disk/internal/log/preserved_tails.h"

#include <algorithm>
#include <limits>
#include <optional>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "kmirror/adapters/disk/internal/files/fields.h"
#include "kmirror/adapters/disk/internal/files/files.h"
#include "kmirror/adapters/disk/internal/files/try.h"
#include "kmirror/adapters/disk/internal/log/segment.h"

namespace kmirror::disk {
namespace {

constexpr absl::string_view kManifestFile = "manifest";
constexpr TextFormat kManifestFormat = {.version = 1};

std::string FormatManifest(const PreservedTail& tail, const std::vector<TailPiece>& pieces) {
  std::string segments;
  for (const TailPiece& piece : pieces) {
    absl::StrAppend(&segments, segments.empty() ? "" : " ", piece.segment_base.value(), "=",
                    piece.range.end - piece.range.begin);
  }
  std::vector<Fields::Field> fields = {{"topic_id", tail.topic_id.ToString()},
                                       {"begin", absl::StrCat(tail.offsets.begin.value())},
                                       {"cut", absl::StrCat(tail.cut.value())},
                                       {"end", absl::StrCat(tail.offsets.end.value())},
                                       {"time_ms", absl::StrCat(absl::ToUnixMillis(tail.time))},
                                       {"segments", segments}};
  if (!tail.kept_transactions.empty()) {
    const auto print = [](std::string* out, ProducerId id) { absl::StrAppend(out, id.value()); };
    fields.emplace_back("kept", absl::StrJoin(tail.kept_transactions, " ", print));
  }
  return Fields::Format(kManifestFormat, fields);
}

absl::StatusOr<std::vector<ProducerId>> ParseProducers(absl::string_view text,
                                                       const std::string& directory) {
  std::vector<ProducerId> producers;
  for (const absl::string_view word : absl::StrSplit(text, ' ', absl::SkipEmpty())) {
    int64_t id = 0;
    if (!absl::SimpleAtoi(word, &id)) {
      return CorruptFile(JoinPath(directory, kManifestFile), "its producers are not numbers");
    }
    producers.emplace_back(id);
  }
  return producers;
}

absl::StatusOr<std::vector<FileRange>> ParseSegments(absl::string_view text,
                                                     const std::string& directory) {
  std::vector<FileRange> pieces;
  for (const absl::string_view word : absl::StrSplit(text, ' ')) {
    const std::pair<absl::string_view, absl::string_view> piece = absl::StrSplit(word, '=');
    int64_t base = 0;
    uint32_t size = 0;
    if (!absl::SimpleAtoi(piece.first, &base) || !absl::SimpleAtoi(piece.second, &size)) {
      return CorruptFile(JoinPath(directory, kManifestFile), "its segments are not numbers");
    }
    pieces.push_back({JoinPath(directory, NumberedName(base, kLogSuffix)), 0, size});
  }
  return pieces;
}

std::string RootOf(const Environment& environment) {
  return JoinPath(environment.root(), "preserved");
}

std::optional<TopicPartition> PartitionNamed(const std::string& name) {
  const size_t dash = name.rfind('-');
  TopicPartition partition{name.substr(0, dash)};
  if (dash == std::string::npos || !absl::SimpleAtoi(name.substr(dash + 1), &partition.partition) ||
      !IsLegalName(partition.topic) || partition.ToString() != name) {
    return std::nullopt;
  }
  return partition;
}

}  // namespace

PreservedTails::PreservedTails(const Environment& environment, TopicPartition partition)
    : files_(environment.files()),
      partition_(std::move(partition)),
      directory_(JoinPath(RootOf(environment), partition_.ToString())) {}

std::string PreservedTails::DirectoryOf(int64_t id) const {
  return JoinPath(directory_, NumberedName(id, ""));
}

absl::Status PreservedTails::Add(PreservedTail tail, const std::vector<TailPiece>& pieces) {
  TRY_ASSIGN(const std::vector<int64_t> ids, ListIds());
  TRY(RemoveUnfinished(ids));
  tail.time = absl::Now();
  // Going by the clock, a new tail does not take the id of one that was purged.
  tail.id = std::max(absl::ToUnixMillis(tail.time), ids.empty() ? 0 : ids.back() + 1);
  const std::string directory = DirectoryOf(tail.id);
  for (const std::string& level : {ParentOf(directory_), directory_, directory}) {
    TRY(MakeDirectoryDurably(files_, level));
  }
  for (const TailPiece& piece : pieces) {
    TRY(Keep(piece, JoinPath(directory, NumberedName(piece.segment_base.value(), kLogSuffix))));
  }
  TRY(files_.Sync(directory));
  return ReplaceFileDurably(files_, JoinPath(directory, kManifestFile),
                            absl::Cord(FormatManifest(tail, pieces)));
}

absl::Status PreservedTails::Keep(const TailPiece& piece, const std::string& path) {
  // Not every file system has links.
  if (!piece.linkable || !files_.Link(piece.range.path, path).ok()) {
    const absl::Status copied =
        CopyBytes(files_, piece.range.path, piece.range.begin, piece.range.end, path);
    if (!copied.ok()) {
      // Do not leave the disk full.
      RemoveDirectory(files_, ParentOf(path)).IgnoreError();
      return copied;
    }
  }
  return files_.Sync(path);
}

// No drop followed a tail that was never finished, so the log still had its batches.
absl::Status PreservedTails::RemoveUnfinished(const std::vector<int64_t>& ids) {
  for (const int64_t id : ids) {
    if (absl::IsNotFound(ReadManifest(id).status())) TRY(RemoveDirectory(files_, DirectoryOf(id)));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<int64_t>> PreservedTails::ListIds() const {
  std::vector<int64_t> ids;
  const absl::StatusOr<std::vector<std::string>> names = files_.List(directory_);
  if (absl::IsNotFound(names.status())) return ids;
  TRY(names.status());
  for (const std::string& name : *names) {
    const std::optional<int64_t> id = NumberInName(name);
    if (id && *id < std::numeric_limits<int64_t>::max() && name == NumberedName(*id, "")) {
      ids.push_back(*id);
    }
  }
  std::ranges::sort(ids);
  return ids;
}

absl::StatusOr<PreservedTails::Manifest> PreservedTails::ReadManifest(int64_t id) const {
  const std::string directory = DirectoryOf(id);
  TRY_ASSIGN(const Fields fields,
             Fields::Read(files_, JoinPath(directory, kManifestFile), kManifestFormat));
  TRY_ASSIGN(const std::string topic_id, fields.Text("topic_id"));
  TRY_ASSIGN(const int64_t begin, fields.Number("begin"));
  TRY_ASSIGN(const int64_t cut, fields.Number("cut"));
  TRY_ASSIGN(const int64_t end, fields.Number("end"));
  TRY_ASSIGN(const int64_t time_ms, fields.Number("time_ms"));
  TRY_ASSIGN(const std::string segments, fields.Text("segments"));
  Manifest manifest = {.tail = {.partition = partition_,
                                .id = id,
                                .topic_id = TopicId::Parse(topic_id).value_or(TopicId{}),
                                .offsets = {Offset(begin), Offset(end)},
                                .cut = Offset(cut),
                                .time = absl::FromUnixMillis(time_ms),
                                .location = directory}};
  const std::string kept = fields.Text("kept").value_or("");
  TRY_ASSIGN(manifest.tail.kept_transactions, ParseProducers(kept, directory));
  TRY_ASSIGN(manifest.pieces, ParseSegments(segments, directory));
  for (const FileRange& piece : manifest.pieces) manifest.tail.bytes += piece.end;
  return manifest;
}

absl::Status PreservedTails::List(std::vector<PreservedTail>& tails) const {
  TRY_ASSIGN(const std::vector<int64_t> ids, ListIds());
  for (const int64_t id : ids) {
    const absl::StatusOr<Manifest> manifest = ReadManifest(id);
    if (absl::IsNotFound(manifest.status())) continue;
    const bool unreadable = IsCorrupt(manifest.status()) || IsUnsupported(manifest.status());
    if (!unreadable) TRY(manifest.status());
    TRY_ASSIGN(tails.emplace_back(), unreadable ? DescribeFiles(id) : manifest->tail);
  }
  return absl::OkStatus();
}

absl::StatusOr<PreservedTail> PreservedTails::DescribeFiles(int64_t id) const {
  PreservedTail tail = {.partition = partition_,
                        .id = id,
                        .time = absl::FromUnixMillis(id),
                        .location = DirectoryOf(id)};
  TRY_ASSIGN(const std::vector<std::string> names, files_.List(tail.location));
  for (const std::string& name : names) {
    if (name == kManifestFile) continue;
    TRY_ASSIGN(const FileInfo file, files_.Stat(JoinPath(tail.location, name)));
    tail.bytes += file.size;
  }
  return tail;
}

absl::StatusOr<std::vector<TopicPartition>> PreservedTails::ListPartitions(
    const Environment& environment) {
  std::vector<TopicPartition> partitions;
  const auto names = environment.files().List(RootOf(environment));
  if (absl::IsNotFound(names.status())) return partitions;
  TRY(names.status());
  for (const std::string& name : *names) {
    if (const auto partition = PartitionNamed(name)) partitions.push_back(*partition);
  }
  return partitions;
}

absl::StatusOr<absl::Cord> PreservedTails::Read(int64_t id, uint64_t position,
                                                size_t max_bytes) const {
  TRY_ASSIGN(const Manifest manifest, ReadManifest(id));
  for (const FileRange& piece : manifest.pieces) {
    if (position < piece.end) {
      std::string bytes(std::min<uint64_t>(max_bytes, piece.end - position), '\0');
      const absl::Status read = files_.Read(piece.path, position, absl::MakeSpan(bytes));
      if (absl::IsNotFound(read) || absl::IsOutOfRange(read)) return CorruptError(read.message());
      TRY(read);
      return absl::Cord(std::move(bytes));
    }
    position -= piece.end;
  }
  return absl::Cord();
}

absl::Status PreservedTails::Purge(int64_t id) {
  const std::string directory = DirectoryOf(id);
  const std::string manifest = JoinPath(directory, kManifestFile);
  // A damaged tail may go, but not one that a newer release could still read.
  if (const absl::Status read = ReadManifest(id).status(); !IsCorrupt(read)) TRY(read);
  TRY(files_.Remove(manifest));
  TRY(files_.Sync(directory));
  TRY(RemoveDirectory(files_, directory));
  return files_.Sync(directory_);
}

}  // namespace kmirror::disk
