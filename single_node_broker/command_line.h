// The command lines of the broker, the demo and the benchmarks. CLI11 parses them. It is slow to
// compile, so they share one source that includes it.
#ifndef KMIRROR_SINGLE_NODE_BROKER_COMMAND_LINE_H_
#define KMIRROR_SINGLE_NODE_BROKER_COMMAND_LINE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace kmirror {

inline constexpr int kExitUsage = 2;

struct Argument {
  // "--listen" for a flag, or "PORT" for what is given by position.
  const char* name;
  // It keeps its value if the argument is absent. A vector takes every value, and the others the
  // last. A number cannot be negative.
  std::variant<std::string*, std::optional<std::string>*, std::vector<std::string>*, uint16_t*,
               int32_t*>
      target;
  const char* help;
  // What --help calls a flag's value.
  const char* value = "";
  bool required = false;
  // An earlier flag, without which this one is refused.
  const char* needs = nullptr;
};

struct CommandLine {
  // Unset if the program is to run. Otherwise its exit status: 0 after --help or --version, and
  // kExitUsage after one line on standard error.
  std::optional<int> Parse(int argc, const char* const* argv) const;

  const char* program;
  const char* description;
  std::vector<Argument> arguments;
};

}  // namespace kmirror

#endif  // KMIRROR_SINGLE_NODE_BROKER_COMMAND_LINE_H_
