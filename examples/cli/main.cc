#include <unistd.h>

#include "kmirror/examples/cli/tool.h"

int main(int argc, char** argv) {
  return kmirror::cli::Run({argv + 1, argv + argc},
                           {.out_is_terminal = isatty(STDOUT_FILENO) == 1});
}
