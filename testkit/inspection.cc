#include "kmirror/testkit/inspection.h"

#include "absl/strings/str_join.h"
#include "kmirror/testkit/internal/environment/batch_summary.h"

namespace kmirror::testkit {

std::string LogCopy::Summary() const {
  return absl::StrJoin(headers, " ", [](std::string* text, const wire::BatchHeader& header) {
    *text += model::Summarize(header);
  });
}

std::vector<wire::Record> LogCopy::Records() const { return wire::DecodeRecords(bytes).value(); }

std::ostream& operator<<(std::ostream& out, const LogCopy& log) {
  return out << "[start " << log.start << " hw " << log.committed_end << " end " << log.end << ": "
             << log.Summary() << ']';
}

std::ostream& operator<<(std::ostream& out, const Violation& violation) {
  return out << violation.promise << ": " << violation.message;
}

}  // namespace kmirror::testkit
