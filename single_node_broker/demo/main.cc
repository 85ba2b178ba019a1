// kmirror-demo: the disaster-recovery drill, or a mirror of the user's own cluster.
#include <getopt.h>

#include <csignal>
#include <iostream>
#include <optional>
#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "kmirror/adapters/properties/properties.h"
#include "kmirror/single_node_broker/demo/stage.h"
#include "kmirror/single_node_broker/demo/stories.h"
#include "kmirror/version.h"

namespace kmirror::demo {
namespace {

constexpr char kUsage[] =
    R"(Usage: kmirror-demo [--source HOST:PORT [--topics PATTERNS] [--mirror-config FILE]]

Runs a disaster-recovery drill between two embedded brokers, and checks each step. Its files are
under $TMPDIR, and are deleted at the end.

  --source HOST:PORT     Mirror this cluster instead, for at most a minute or about 1 GiB. It is
                         only read.
  --topics PATTERNS      Which of its topics. All by default.
  --mirror-config FILE   More settings for the mirror, such as credentials.
  --version              Show the version.
  --help                 Show this.
)";

struct Flags {
  // Printed in place of a run.
  const char* text = nullptr;
  std::optional<std::string> source;
  std::optional<std::string> topics;
  std::optional<std::string> mirror_config;
};

absl::StatusOr<Flags> ParseFlags(int argc, char** argv) {
  constexpr option kOptions[] = {{"source", required_argument, nullptr, 's'},
                                 {"topics", required_argument, nullptr, 't'},
                                 {"mirror-config", required_argument, nullptr, 'm'},
                                 {"version", no_argument, nullptr, 'v'},
                                 {"help", no_argument, nullptr, 'h'},
                                 {}};
  Flags flags;
  while (optind < argc) {
    const std::string argument = absl::CHexEscape(argv[optind]);
    switch (getopt_long(argc, argv, "+:h", kOptions, nullptr)) {
      case 's':
        flags.source = optarg;
        break;
      case 't':
        flags.topics = optarg;
        break;
      case 'm':
        flags.mirror_config = optarg;
        break;
      case 'h':
        flags.text = kUsage;
        break;
      case 'v':
        flags.text = "kmirror-demo (kmirror) " KMIRROR_VERSION "\n";
        break;
      case ':':
        return absl::InvalidArgumentError("a value must follow " + argument);
      default:
        return absl::InvalidArgumentError("unexpected argument " + argument);
    }
  }
  if (!flags.source && (flags.topics || flags.mirror_config)) {
    return absl::InvalidArgumentError("--topics and --mirror-config need --source");
  }
  return flags;
}

void Run(const Flags& flags) {
  const TemporaryDirectory directory;
  if (!flags.source) return RunDrill(directory.path());
  Properties settings;
  if (flags.mirror_config) {
    const properties::File file = Must(properties::Read(*flags.mirror_config));
    for (const std::string& warning : file.warnings) std::cerr << "Warning: " << warning << '\n';
    settings = file.values;
  }
  settings["bootstrap.servers"] = *flags.source;
  MirrorOwnCluster(directory.path(), settings, flags.topics.value_or(".*"));
}

int Main(int argc, char** argv) {
  const absl::StatusOr<Flags> flags = ParseFlags(argc, argv);
  if (!flags.ok()) {
    std::cerr << "kmirror-demo: " << flags.status().message() << "; see --help\n";
    return 2;
  }
  if (flags->text != nullptr) {
    std::cout << flags->text;
    return 0;
  }
  // None of these may end the process before it has deleted its files.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    std::signal(signal, [](int /*signal*/) { Interrupt(); });
  }
  try {
    Run(*flags);
    return 0;
  } catch (const Failure& failure) {
    std::cerr << "kmirror-demo: " << failure.what() << "\n";
    return 1;
  }
}

}  // namespace
}  // namespace kmirror::demo

int main(int argc, char** argv) { return kmirror::demo::Main(argc, argv); }
