#include "kmirror/cli/session/console.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "kmirror/cli/output/text.h"

namespace kmirror::cli {
namespace {

constexpr char kEraseRestOfLine[] = "\033[K";
constexpr char kEraseRestOfScreen[] = "\033[J";
constexpr char kTopLeft[] = "\033[H";

constexpr absl::Duration kTerminalInterval = absl::Milliseconds(100);
constexpr absl::Duration kPipeInterval = absl::Seconds(5);

// A line that wraps cannot be redrawn.
std::string Fitted(absl::string_view line, const TerminalSize& size) {
  return KeepFront(line, std::max<size_t>(size.columns, 4) - 1);
}

}  // namespace

Progress::Progress(const Stream& stream, const Environment& environment)
    : stream_(stream), environment_(environment), last_shown_(environment.clock.now()) {}

Progress::~Progress() {
  if (drawn_) stream_.text << '\r' << kEraseRestOfLine << std::flush;
}

void Progress::Show(absl::string_view text) {
  const std::optional<TerminalSize> terminal = stream_.terminal();
  const absl::Time now = environment_.clock.now();
  if (now - last_shown_ < (terminal ? kTerminalInterval : kPipeInterval)) return;
  last_shown_ = now;
  if (terminal) {
    stream_.text << '\r' << Fitted(text, *terminal) << kEraseRestOfLine << std::flush;
    drawn_ = true;
  } else if (environment_.listener) {
    environment_.listener(Notice::kProgress, Printable(text));
  } else {
    stream_.text << Printable(text) << '\n' << std::flush;
  }
}

void DrawScreen(const Stream& stream, absl::string_view lines) {
  const std::optional<TerminalSize> terminal = stream.terminal();
  if (!terminal) {
    stream.text << lines << '\n' << std::flush;
    return;
  }
  std::vector<std::string> shown = absl::StrSplit(absl::StripSuffix(lines, "\n"), '\n');
  // The cursor rests on the last row.
  const size_t rows = std::max<size_t>(terminal->rows, 3) - 1;
  if (shown.size() > rows) {
    shown[rows - 1] = absl::StrCat("... and ", shown.size() - rows + 1, " more lines");
    shown.resize(rows);
  }
  std::string screen = kTopLeft;
  for (const std::string& line : shown) {
    absl::StrAppend(&screen, Fitted(line, *terminal), kEraseRestOfLine, "\n");
  }
  stream.text << screen << kEraseRestOfScreen << std::flush;
}

}  // namespace kmirror::cli
