// Lists, exports and purges the tails that were cut or set aside, on whichever broker holds them.
#ifndef KMIRROR_AUDIT_SALVAGE_H_
#define KMIRROR_AUDIT_SALVAGE_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kmirror/audit/channel.h"
#include "kmirror/wire/admin_reports.h"
#include "kmirror/wire/records.h"
#include "kmirror/wire/types.h"

namespace kmirror::audit {

struct TailList {
  // By topic and partition, oldest first. Only those of topics that the caller may describe.
  std::vector<wire::DescribedTail> tails;
  // The error of each broker that did not answer. Unless this is empty, tails may be missing.
  std::vector<std::string> unanswered;

  // The newest tail that holds the offsets that a describe reports as `cut`; null if none does.
  const wire::DescribedTail* Find(const TopicPartition& partition, OffsetRange cut) const;
  // The same, for the offsets that it reports as `set_aside`.
  const wire::DescribedTail* FindSetAside(const TopicPartition& partition,
                                          OffsetRange set_aside) const;
};

absl::StatusOr<TailList> ListTails(const Channel& channel);

enum class Outcome : uint8_t {
  // The record is in no transaction.
  kNone,
  kCommitted,
  kAborted,
  // The tail holds no marker for the transaction: it had not ended when the tail was cut, or it
  // ends beyond what was set aside.
  kOpen,
};

struct SalvagedRecord {
  wire::Record record;
  // The broker set the timestamp, not the producer.
  bool log_append_time = false;
  LeaderEpoch leader_epoch;
  ProducerId producer_id;
  int16_t producer_epoch = -1;
  Outcome outcome = Outcome::kNone;
  // It lies below the cut, and so stayed in the log too. It is in the tail because a transaction
  // was open there, whose outcome in the log may be another.
  bool below_cut = false;
  // Its tail was set aside: the source has held the record too.
  bool set_aside = false;
  // A read-committed consumer could get it before the cut, which took the record or its COMMIT.
  // Only such a record is to be produced again.
  bool stranded = false;
};

// An error ends the export.
using RecordSink = std::function<absl::Status(const SalvagedRecord&)>;

// Gives `sink` every record but the control records, in order. It needs the right to read the
// topic. A damaged batch is passed over if its end can be told, and the result is then kDataLoss,
// naming it. So OK means that nothing is missing.
absl::Status ExportTail(const Channel& channel, const wire::DescribedTail& tail,
                        const RecordSink& sink);

// Needs the right to delete the topic. It cannot be undone.
absl::Status PurgeTail(const Channel& channel, const wire::TailName& tail);

}  // namespace kmirror::audit

#endif  // KMIRROR_AUDIT_SALVAGE_H_
