#ifndef KMIRROR_INTERNAL_CONTEXT_TERMINAL_ERROR_H_
#define KMIRROR_INTERNAL_CONTEXT_TERMINAL_ERROR_H_

// A failure that no retry can mend: the partition stays FAILED until an operator recovers it.
#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "absl/strings/string_view.h"
#include "kmirror/host.h"

namespace kmirror::internal {

inline constexpr absl::string_view kTerminalMark = "kmirror/terminal";

inline absl::Status TerminalError(absl::string_view why) {
  absl::Status status = absl::InternalError(why);
  status.SetPayload(kTerminalMark, absl::Cord());
  return status;
}

inline bool IsTerminal(const absl::Status& status) {
  return IsUnsupported(status) || status.GetPayload(kTerminalMark).has_value();
}

inline absl::Status FetchInterrupted() { return RetriableError("the fetch was interrupted"); }

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_CONTEXT_TERMINAL_ERROR_H_
