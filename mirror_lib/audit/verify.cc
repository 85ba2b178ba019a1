#include "kmirror/audit/verify.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/audit/internal/call.h"
#include "kmirror/audit/internal/record_comparison.h"
#include "kmirror/audit/internal/replay.h"

namespace kmirror::audit {
namespace {

using internal::Difference;
using internal::kCopy;
using internal::kSource;
using Page = wire::CompareLogsResponse;

class Verifier {
 public:
  Verifier(const Channel& channel, const std::string& mirror, const TopicPartition& partition)
      : channel_(channel),
        request_{.mirror_name = mirror,
                 .topic_name = partition.topic,
                 .partition_index = partition.partition} {}

  bool done() const { return done_; }
  const Verification& result() const { return result_; }

  absl::Status Step() {
    request_.include_same_batches = replay_.has_value();
    const absl::StatusOr<Page> page = internal::Call(channel_, request_);
    const ErrorCode code = ErrorCodeOf(page.status());
    if (doubt_ &&
        (code == ErrorCode::kOffsetNotAvailable || code == ErrorCode::kOffsetOutOfRange)) {
      Conclude(Verdict::kUndecided,
               absl::StrCat("at offset ", doubt_->offset.value(), " ", doubt_->reason,
                            ", but records beyond the copy's end may explain that"));
      return absl::OkStatus();
    }
    if (!page.ok()) return page.status();
    NoteExtents(*page);
    result_.left_out = page->left_out.value_or(OffsetRange());
    if (page->missing && !page->missing->empty()) {
      Lack(*page->missing);
      return absl::OkStatus();
    }
    const auto findings = internal::CompareRecords(*page, replay_ ? &*replay_ : nullptr);
    if (!findings.ok()) return findings.status();
    Take(*page, *findings);
    return absl::OkStatus();
  }

 private:
  void NoteExtents(const Page& page) {
    if (!request_.end.known()) {
      request_.end = page.copy.end;
      result_.copy = {page.copy.begin, page.copy.end};
      result_.source = {page.source.begin, page.source.end};
    }
    if (result_.source.empty()) result_.source.end = page.source.end;
    // Retention has overtaken the comparison, or it is the first page.
    if (page.compared.begin != result_.compared.end) BeginAt(page.compared.begin);
  }

  void BeginAt(Offset offset) {
    request_.offset = offset;
    result_.compared = {offset, offset};
    result_.same_records = result_.compacted_records = 0;
    if (replay_) replay_.emplace();
  }

  void Take(const Page& page, const internal::Findings& findings) {
    result_.bytes += page.same_bytes + static_cast<int64_t>(page.source_batches.size());
    const auto& lone = findings.lone_records;
    const bool source_cleaned = lone[kCopy] + findings.settled_records > 0;
    if (!findings.difference && !replay_ && (source_cleaned || lone[kSource] > 0)) {
      // Only the earlier records tell whether a marker or a tombstone may go.
      replay_.emplace();
      return BeginAt(result_.compared.begin);
    }
    result_.same_records += page.same_records + findings.same_records;
    result_.compacted_records += lone[kCopy] + lone[kSource];
    if (findings.difference) return Differ(*findings.difference);

    request_.offset = result_.compared.end = page.compared.end;
    if (source_cleaned) cleaned_by_ = std::max(cleaned_by_, page.source.end);
    if (lone[kSource] > 0) cleaned_by_ = std::max(cleaned_by_, page.local_end);
    if (page.obstacle == Page::Obstacle::kSourceEnds) {
      Differ({page.compared.end, "the source's log ends here, and the copy goes on"});
    } else if (page.obstacle != Page::Obstacle::kNone) {
      Differ({page.compared.end, absl::StrCat("the copy is unreadable: ", page.obstacle_detail)});
    } else if (replay_ && replay_->full()) {
      Conclude(Verdict::kUndecided, absl::StrCat("the compacted partition has more than ",
                                                 internal::Replay::kEntriesMax, " keys"));
    } else if (request_.offset >= request_.end) {
      AtEnd();
    }
  }

  void AtEnd() {
    if (result_.compared.empty() && !(result_.copy.empty() && result_.source.empty())) {
      return Conclude(Verdict::kUndecided, "the two logs have no offset in common");
    }
    doubt_ = replay_ ? replay_->FirstDifference() : std::nullopt;
    if (!doubt_) return Conclude(Verdict::kSame, "");
    if (cleaned_by_ <= request_.end) return Differ(*doubt_);
    request_.end = result_.copy.end = cleaned_by_;
  }

  void Lack(OffsetRange missing) {
    result_.missing = missing;
    Differ({missing.begin, absl::StrCat("the copy lacks offsets ", missing.begin.value(), "-",
                                        missing.end.value() - 1, ", which the source holds")});
  }

  void Differ(const Difference& difference) {
    result_.difference = difference.offset;
    result_.compared.end = std::max(result_.compared.end, difference.offset);
    Conclude(Verdict::kDifferent, difference.reason);
  }

  void Conclude(Verdict verdict, std::string reason) {
    result_.verdict = verdict;
    result_.reason = std::move(reason);
    done_ = true;
  }

  const Channel& channel_;
  wire::CompareLogsRequest request_;
  Verification result_;
  bool done_ = false;
  // From the first sign of compaction on.
  std::optional<internal::Replay> replay_;
  // The cleaners acted on no record at or beyond this.
  Offset cleaned_by_;
  // What the replay showed when it last came to the end.
  std::optional<Difference> doubt_;
};

}  // namespace

absl::StatusOr<Verification> Verify(const Channel& channel, const std::string& mirror,
                                    const TopicPartition& partition,
                                    const VerifyProgress& progress) {
  Verifier verifier(channel, mirror, partition);
  while (!verifier.done()) {
    if (absl::Status status = verifier.Step(); !status.ok()) return status;
    if (progress) progress(verifier.result());
  }
  return verifier.result();
}

}  // namespace kmirror::audit
