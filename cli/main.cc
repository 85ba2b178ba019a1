#include <sys/ioctl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <iostream>
#include <optional>

#include "absl/strings/string_view.h"
#include "kmirror/cli/tool.h"

namespace kmirror::cli {
namespace {

std::optional<TerminalSize> TerminalAt(int descriptor) {
  const char* kind = std::getenv("TERM");
  if (isatty(descriptor) != 1 || absl::NullSafeStringView(kind) == "dumb") return std::nullopt;
  winsize size{};
  if (ioctl(descriptor, TIOCGWINSZ, &size) != 0 || size.ws_col == 0) return TerminalSize{};
  return TerminalSize{.rows = size.ws_row, .columns = size.ws_col};
}

}  // namespace
}  // namespace kmirror::cli

int main(int argc, char** argv) {
  namespace cli = kmirror::cli;
  // A limit on the size of files then fails a write, so an export says why and cleans up.
  std::signal(SIGXFSZ, SIG_IGN);
  return cli::Run({argv + 1, argv + argc},
                  {.out = {std::cout, [] { return cli::TerminalAt(STDOUT_FILENO); }},
                   .err = {std::cerr, [] { return cli::TerminalAt(STDERR_FILENO); }}});
}
