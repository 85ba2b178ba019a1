// The records of a v2 batch, without compression. The engine can use these, as they link no codec.
#ifndef KMIRROR_WIRE_INTERNAL_PLAIN_RECORDS_H_
#define KMIRROR_WIRE_INTERNAL_PLAIN_RECORDS_H_

#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "kmirror/wire/record_batch.h"
#include "kmirror/wire/records.h"

namespace kmirror::wire {

using RecordVisitor = absl::FunctionRef<void(const RecordView&)>;

void AppendRecord(std::string& out, const Record& record, Offset offset, const BatchHeader& batch);

// `records` is what follows the batch's header. Fails as ForEachRecord() does, but checks no CRC.
absl::Status VisitPlainRecords(absl::string_view records, const BatchHeader& batch,
                               RecordVisitor visit);

// A batch of that one record, with no producer.
std::string EncodeLoneRecord(const Record& record, LeaderEpoch epoch);

}  // namespace kmirror::wire

#endif  // KMIRROR_WIRE_INTERNAL_PLAIN_RECORDS_H_
