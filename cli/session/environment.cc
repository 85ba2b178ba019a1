#include "kmirror/cli/session/environment.h"

#include <chrono>

#include "absl/time/clock.h"
#include "kmirror/cli/output/text.h"

namespace kmirror::cli {

absl::Time SteadyNow() {
  static const absl::Time start = absl::Now();
  static const auto steady_start = std::chrono::steady_clock::now();
  return start + absl::FromChrono(std::chrono::steady_clock::now() - steady_start);
}

void Environment::Tell(Notice notice, absl::string_view text) const {
  if (listener) return listener(notice, Printable(text));
  err.text << (notice == Notice::kError ? "Error: " : "Warning: ") << Printable(text) << '\n';
}

}  // namespace kmirror::cli
