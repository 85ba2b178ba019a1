#include "kmirror/testkit/internal/environment/batch_summary.h"

#include "absl/strings/str_cat.h"

namespace kmirror::testkit::model {
namespace {

absl::string_view Suffix(const wire::BatchHeader& header) {
  if (header.record_count == 0) return ":empty";
  if (header.control_type == wire::ControlType::kCommit) return ":commit";
  if (header.control_type == wire::ControlType::kAbort) return ":abort";
  if (header.resets_producers()) return ":reset";
  return header.transactional() ? ":txn" : "";
}

}  // namespace

std::string Summarize(const wire::BatchHeader& header) {
  std::string text = absl::StrCat(header.base_offset.value());
  if (header.last_offset != header.base_offset) {
    absl::StrAppend(&text, "-", header.last_offset.value());
  }
  absl::StrAppend(&text, "@", header.leader_epoch.value(), Suffix(header));
  return text;
}

}  // namespace kmirror::testkit::model
