#include "kmirror/audit/internal/record_comparison.h"

#include <algorithm>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/audit/internal/record_cursor.h"
#include "kmirror/epoch/internal/boundary.h"

namespace kmirror::audit::internal {
namespace {

const char* HowTheyDiffer(const wire::Record& ours, const wire::Record& theirs) {
  if (ours.key != theirs.key) return "the record's key differs";
  if (ours.value != theirs.value) return "the record's value differs";
  if (ours.headers != theirs.headers) return "the record's headers differ";
  if (ours.timestamp_ms != theirs.timestamp_ms) return "the record's timestamp differs";
  return nullptr;
}

// Merges the page's three runs of batches by offset.
class Comparison {
 public:
  Comparison(const wire::CompareLogsResponse& page, Replay* replay)
      : page_(page),
        replay_(replay),
        range_{page.compared.begin, page.compared.end},
        their_batches_(wire::ScanHeaders(page.source_batches, wire::CrcCheck::kSkip)),
        same_(page.same_batches, range_),
        theirs_(page.source_batches, range_),
        ours_(page.copy_batches, range_, [this](const auto& batch) { return CheckHeader(batch); }) {
  }

  absl::StatusOr<Findings> Run() {
    for (;;) {
      const Offset offset = std::min({same_.offset(), ours_.offset(), theirs_.offset()});
      if (offset == RecordCursor::kEnd) return findings_;
      for (const RecordCursor* cursor : {&same_, &theirs_, &ours_}) {
        if (cursor->offset() != offset || cursor->at_record()) continue;
        const absl::Status& defect = cursor->defect();
        if (cursor != &ours_ || absl::IsResourceExhausted(defect)) return defect;
        findings_.difference = {offset, absl::StrCat("in the copy, ", defect.message())};
        return findings_;
      }
      if (const char* reason = Step(offset)) {
        findings_.difference = {offset, reason};
        return findings_;
      }
    }
  }

 private:
  absl::Status CheckHeader(wire::BatchHeader ours) const {
    if (!page_.keeps_epochs) ours.leader_epoch = kNoEpoch;
    // The records decide about whatever a cleaner may have done.
    if (epoch::Compare(ours, their_batches_, true) != epoch::Likeness::kDifferent) {
      return absl::OkStatus();
    }
    return absl::DataLossError("the batch has another epoch, producer, range or encoding");
  }

  void Pass(Side side, const RecordCursor& cursor, bool lone = false) {
    if (replay_ != nullptr) replay_->See(side, cursor.batch(), cursor.record(), lone);
  }

  // Moves past `offset`, or says what is wrong there.
  const char* Step(Offset offset) {
    const bool in_ours = ours_.offset() == offset;
    const bool in_theirs = theirs_.offset() == offset;
    if (same_.offset() == offset) {
      if (in_ours) return "the copy holds this offset twice";
      Pass(kCopy, same_);
      Pass(kSource, same_);
      same_.Advance();
      return nullptr;
    }
    if (in_ours && in_theirs) {
      // CheckHeader() has compared all that such a marker says.
      const bool bare = epoch::LacksValue(theirs_.batch()) && ours_.batch().ends_transaction();
      const char* reason = bare ? nullptr : HowTheyDiffer(ours_.record(), theirs_.record());
      if (reason != nullptr) return reason;
      ++findings_.same_records;
      if (ours_.batch().transactional() && !theirs_.batch().transactional()) {
        ++findings_.settled_records;
      }
    } else if (!page_.compacted && !MayBeCleanedAtSource(in_ours)) {
      return in_ours ? "the source has no such record" : "the copy lacks the source's record";
    } else {
      ++findings_.lone_records[in_ours ? kCopy : kSource];
    }
    if (in_ours) {
      Pass(kCopy, ours_, !in_theirs);
      ours_.Advance();
    }
    if (in_theirs) {
      Pass(kSource, theirs_, !in_ours);
      theirs_.Advance();
    }
    return nullptr;
  }

  // The source may have been compacted under settings that have changed since, or that the mirror
  // may not read. A gap there proves it. A gap in the copy proves nothing.
  bool MayBeCleanedAtSource(bool in_ours) const { return in_ours && ours_.record().key; }

  const wire::CompareLogsResponse& page_;
  Replay* const replay_;
  const OffsetRange range_;
  const std::vector<wire::BatchHeader> their_batches_;
  RecordCursor same_;
  RecordCursor theirs_;
  RecordCursor ours_;
  Findings findings_;
};

}  // namespace

absl::StatusOr<Findings> CompareRecords(const wire::CompareLogsResponse& page, Replay* replay) {
  return Comparison(page, replay).Run();
}

}  // namespace kmirror::audit::internal
