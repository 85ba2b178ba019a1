#include "kmirror/audit/salvage.h"

#include <algorithm>
#include <iterator>
#include <optional>
#include <tuple>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kmirror/audit/internal/call.h"
#include "kmirror/audit/internal/tail_reader.h"

namespace kmirror::audit {
namespace {

// What is wrong with the batches that were passed over.
class Damage {
 public:
  void Add(const absl::Status& status) {
    if (count_++ == 0) first_ = std::string(status.message());
  }

  absl::Status status() const {
    if (count_ == 0) return absl::OkStatus();
    return absl::DataLossError(absl::StrCat(
        "the export is incomplete: ", first_,
        count_ > 1 ? absl::StrCat(" (and ", count_ - 1, " more places are damaged)") : ""));
  }

 private:
  int64_t count_ = 0;
  std::string first_;
};

// Gives the sink's error.
absl::Status ExportBatch(const internal::TailReader& reader, internal::TransactionEnd end,
                         const wire::DescribedTail& tail, const RecordSink& sink, Damage& damage) {
  const wire::BatchHeader& batch = reader.header();
  SalvagedRecord salvaged{.log_append_time = batch.log_append_time(),
                          .leader_epoch = batch.leader_epoch,
                          .producer_id = batch.producer_id,
                          .producer_epoch = batch.producer_epoch,
                          .outcome = end.outcome,
                          .set_aside = tail.set_aside()};
  // Such a producer's later transactions begin beyond the cut.
  const bool kept = batch.base_offset < tail.cut &&
                    std::ranges::count(tail.kept_transactions, batch.producer_id) > 0;
  absl::Status taken;
  absl::Cord bytes = reader.bytes();
  const absl::Status read = wire::ForEachRecord(bytes.Flatten(), [&](const wire::RecordView& view) {
    // A log's first batch may begin below its start, with records that were deleted.
    if (batch.control() || !taken.ok() || view.offset < tail.offsets.begin) return;
    // The rest of the last batch stayed in the log.
    if (salvaged.set_aside && view.offset >= tail.offsets.end) return;
    salvaged.record = view.Copy();
    if (!salvaged.set_aside) {
      salvaged.below_cut = view.offset < tail.cut;
      salvaged.stranded = end.outcome == Outcome::kNone ? !salvaged.below_cut
                                                        : end.outcome == Outcome::kCommitted &&
                                                              end.offset >= tail.cut && !kept;
    }
    taken = sink(salvaged);
  });
  if (!read.ok()) damage.Add(read);
  return taken;
}

template <typename Predicate>
const wire::DescribedTail* Newest(const std::vector<wire::DescribedTail>& tails,
                                  const TopicPartition& partition, Predicate holds) {
  const auto found = std::find_if(tails.rbegin(), tails.rend(), [&](const auto& tail) {
    return tail.name.topic_name == partition.topic &&
           tail.name.partition_index == partition.partition && holds(tail);
  });
  return found == tails.rend() ? nullptr : &*found;
}

}  // namespace

const wire::DescribedTail* TailList::Find(const TopicPartition& partition, OffsetRange cut) const {
  return Newest(tails, partition, [cut](const wire::DescribedTail& tail) {
    return tail.cut == cut.begin && tail.offsets.end == cut.end;
  });
}

const wire::DescribedTail* TailList::FindSetAside(const TopicPartition& partition,
                                                  OffsetRange set_aside) const {
  return Newest(tails, partition, [set_aside](const wire::DescribedTail& tail) {
    return tail.offsets.begin == set_aside.begin && tail.cut == set_aside.end;
  });
}

absl::StatusOr<TailList> ListTails(const Channel& channel) {
  TailList list;
  wire::ListTailsRequest request;
  do {
    auto page = internal::Call(channel, request);
    if (!page.ok()) return page.status();
    if (page->next_after && page->next_after <= request.after) {
      return absl::InternalError("the broker's list of backups does not advance");
    }
    std::ranges::move(page->tails, std::back_inserter(list.tails));
    if (page->unanswered.size() > list.unanswered.size()) list.unanswered = page->unanswered;
    request.after = page->next_after;
  } while (request.after);

  // Ids are in order only on one broker.
  std::ranges::stable_sort(list.tails, {}, [](const wire::DescribedTail& tail) {
    return std::tie(tail.name.topic_name, tail.name.partition_index, tail.time_ms);
  });
  return list;
}

absl::Status ExportTail(const Channel& channel, const wire::DescribedTail& tail,
                        const RecordSink& sink) {
  if (!tail.cut.known()) {
    // Its description is damaged, and so may be its size. The host's refusal says how.
    const absl::Status read = internal::Call(channel, wire::ReadTailRequest{tail.name}).status();
    return read.ok() ? absl::DataLossError("the backup's offsets are not known") : read;
  }
  std::optional<internal::Outcomes> outcomes;
  Damage damage;
  for (internal::TailReader reader(channel, tail); !reader.done();) {
    if (absl::Status next = reader.Next(); !next.ok()) {
      if (!absl::IsDataLoss(next)) return next;
      damage.Add(next);
      break;
    }
    absl::StatusOr<internal::TransactionEnd> end = internal::TransactionEnd();
    if (reader.header().transactional() && !reader.header().control()) {
      if (!outcomes) outcomes.emplace(reader);
      end = outcomes->Of(reader.header());
    }
    if (!end.ok()) return end.status();
    absl::Status taken = ExportBatch(reader, *end, tail, sink, damage);
    if (!taken.ok()) return taken;
  }
  return damage.status();
}

absl::Status PurgeTail(const Channel& channel, const wire::TailName& tail) {
  bool repeated = false;
  const absl::Status status =
      internal::Call(channel, wire::PurgeTailRequest{tail}, &repeated).status();
  // The tail is gone, by an attempt whose answer was lost.
  const bool gone = ErrorCodeOf(status) == ErrorCode::kInvalidRequest &&
                    absl::StartsWith(status.message(), "there is no tail");
  return repeated && gone ? absl::OkStatus() : status;
}

}  // namespace kmirror::audit
