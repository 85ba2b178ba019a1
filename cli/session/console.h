// Output that changes: redrawn on a terminal, and plain lines in a pipe.
#ifndef KMIRROR_CLI_SESSION_CONSOLE_H_
#define KMIRROR_CLI_SESSION_CONSOLE_H_

#include "absl/strings/string_view.h"
#include "absl/time/time.h"
#include "kmirror/cli/session/environment.h"

namespace kmirror::cli {

// One line on a terminal, which the destructor erases. A pipe, or the environment's listener, gets
// a line every five seconds.
class Progress {
 public:
  Progress(const Stream& stream, const Environment& environment);
  ~Progress();

  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  // Takes any bytes.
  void Show(absl::string_view text);

 private:
  const Stream& stream_;
  const Environment& environment_;
  absl::Time last_shown_;
  bool drawn_ = false;
};

// Replaces what a terminal shows with as much of `lines` as fits. A pipe gets them all, and an
// empty line. They must be printable.
void DrawScreen(const Stream& stream, absl::string_view lines);

}  // namespace kmirror::cli

#endif  // KMIRROR_CLI_SESSION_CONSOLE_H_
