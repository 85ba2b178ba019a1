#include "kmirror/internal/rollback/journal_log.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "kmirror/internal/rollback/source_transactions.h"
#include "kmirror/wire/internal/plain_records.h"
#include "kmirror/wire/internal/protocol/codec.h"

namespace kmirror::internal {
namespace {

constexpr int16_t kPieceVersion = 1;
constexpr size_t kPieceBytesMax = size_t{512} << 10;
constexpr absl::Duration kJournalReplicaWait = absl::Seconds(5);

constexpr wire::Api kPieceApi = {.key = -1, .name = "JournalPiece"};

// The value of a record. A snapshot, or a list of outlooks, is its pieces in order, one to a batch.
struct Piece {
  static constexpr const wire::Api& kApi = kPieceApi;

  int16_t version = kPieceVersion;
  int64_t nonce = 0;
  int8_t kind = 0;
  int64_t position = 0;
  int64_t total = 0;
  absl::Cord bytes;

  void Fields(wire::Codec& c) {
    c.Field(version);
    c.Field(nonce);
    c.Field(kind);
    c.Field(position);
    c.Field(total);
    c.Field(bytes);
  }
};

// It passes over whatever else the log holds, or has been damaged.
std::vector<Piece> PiecesIn(const absl::Cord& batches, int64_t nonce) {
  std::vector<Piece> pieces;
  wire::BatchScanner scanner(batches, wire::CrcCheck::kSkip);
  while (const wire::BatchHeader* header = scanner.Next()) {
    absl::Cord batch = batches.Subcord(scanner.scanned_bytes() - header->size, header->size);
    if (header->legacy() || wire::ScanHeaders(batch, wire::CrcCheck::kVerify).empty()) continue;
    const auto take = [&](const wire::RecordView& record) {
      auto piece = wire::Decode<Piece>(absl::Cord(record.value.value_or("")), 0);
      if (piece.ok() && piece->version == kPieceVersion && piece->nonce == nonce) {
        pieces.push_back(*std::move(piece));
      }
    };
    wire::VisitPlainRecords(batch.Flatten().substr(wire::kBatchHeaderBytes), *header, take)
        .IgnoreError();
  }
  return pieces;
}

}  // namespace

Task<JournalLog::Contents> JournalLog::Load() {
  CO_ASSIGN(const LogDescription log, Describe(leadership_));
  Contents contents;
  absl::Cord next;
  for (Offset offset = log.start; offset < log.end;) {
    ReadRequest request{leadership_, offset, 4 * kPieceBytesMax};
    CO_ASSIGN(const absl::Cord batches, scope_.Call(store(), &LogStore::Read, request));
    const auto headers = wire::ScanHeaders(batches, wire::CrcCheck::kSkip);
    if (headers.empty() || headers.back().last_offset < offset) break;
    offset = headers.back().next_offset();
    if (wire::ScanHeaders(batches, wire::CrcCheck::kVerify).size() < headers.size())
      contents.damaged = true;
    for (Piece& piece : PiecesIn(batches, nonce_)) {
      if (std::cmp_not_equal(piece.position, next.size())) next.Clear();
      if (std::cmp_not_equal(piece.position, next.size()) || next.size() > kSnapshotBytesMax)
        continue;
      next.Append(std::move(piece.bytes));
      if (std::cmp_not_equal(next.size(), piece.total)) continue;
      const auto kind = static_cast<Kind>(piece.kind);
      if (kind == Kind::kSnapshot) contents.snapshot = next;
      if (kind == Kind::kOutlooks) contents.outlooks.push_back(next);
      next.Clear();
    }
  }
  co_return contents;
}

Task<> JournalLog::AwaitTurn() {
  while (writing_) {
    CO_TRY(scope_.Sleep(absl::Milliseconds(1)));
  }
  writing_ = true;
  co_return absl::OkStatus();
}

Task<Offset> JournalLog::Append(Leadership leadership, Offset end, Kind kind, absl::Cord value) {
  for (size_t at = 0; at < value.size(); at += kPieceBytesMax, end = end + 1) {
    const Piece piece{.nonce = nonce_,
                      .kind = static_cast<int8_t>(kind),
                      .position = static_cast<int64_t>(at),
                      .total = static_cast<int64_t>(value.size()),
                      .bytes = value.Subcord(at, kPieceBytesMax)};
    // Only a string can fail to encode, and it has none.
    const wire::Record record{.offset = end,
                              .timestamp_ms = absl::ToUnixMillis(mirror_.WallTime()),
                              .value = std::string(*wire::Encode(piece, 0))};
    AppendRequest append{leadership, end,
                         absl::Cord(wire::EncodeLoneRecord(record, leadership.epoch))};
    CO_TRY(scope_.Call(store(), &LogStore::Append, append));
  }
  co_return end;
}

Task<> JournalLog::AppendOutlooks(absl::Cord outlooks) {
  CO_TRY(AwaitTurn());
  const absl::Cleanup next_turn = [this] { writing_ = false; };
  const Leadership leadership = leadership_;
  CO_ASSIGN(const LogDescription before, Describe(leadership));
  CO_ASSIGN(const Offset end, Append(leadership, before.end, Kind::kOutlooks, std::move(outlooks)));
  AwaitReplicasRequest wait{leadership, ReplicaSet::kInSync, kJournalReplicaWait};
  CO_TRY(scope_.Call(store(), &LogStore::AwaitReplicas, wait));
  CO_ASSIGN(const LogDescription after, Describe(leadership));
  co_return after.committed_end >= end ? absl::OkStatus()
                                       : RetriableError("too few replicas are in sync");
}

Task<> JournalLog::Store(absl::Cord snapshot, std::function<absl::Cord()> outlooks) {
  CO_TRY(AwaitTurn());
  absl::Cleanup next_turn = [this] { writing_ = false; };
  const Leadership leadership = leadership_;
  CO_ASSIGN(const LogDescription log, Describe(leadership));
  CO_ASSIGN(const Offset end, Append(leadership, log.end, Kind::kOutlooks, outlooks()));
  CO_TRY(Append(leadership, end, Kind::kSnapshot, std::move(snapshot)));
  std::move(next_turn).Invoke();
  AwaitReplicasRequest wait{leadership, ReplicaSet::kInSync, kJournalReplicaWait};
  CO_ASSIGN(const auto awaited, scope_.Call(store(), &LogStore::AwaitReplicas, wait));
  if (!awaited.empty() || log.end == log.start) co_return absl::OkStatus();
  TrimRequest trim{leadership, log.end};
  const Result<Offset> start = co_await scope_.Call(store(), &LogStore::Trim, trim);
  co_return IsUnsupported(start.status()) ? absl::OkStatus() : start.status();
}

}  // namespace kmirror::internal
