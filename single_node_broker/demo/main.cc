// kmirror-demo: the disaster-recovery drill, or a mirror of the user's own cluster.
#include <csignal>
#include <iostream>
#include <optional>
#include <string>

#include "kmirror/adapters/properties/properties.h"
#include "kmirror/single_node_broker/command_line.h"
#include "kmirror/single_node_broker/demo/stage.h"
#include "kmirror/single_node_broker/demo/stories.h"

namespace kmirror::demo {
namespace {

struct Flags {
  std::optional<std::string> source;
  std::string topics = ".*";
  std::optional<std::string> mirror_config;
};

CommandLine CommandLineFor(Flags& flags) {
  return {
      "kmirror-demo",
      "Runs a disaster-recovery drill between two embedded brokers, and checks each step. Its\n"
      "files are under $TMPDIR, and are deleted at the end.",
      {{.name = "--source",
        .target = &flags.source,
        .help =
            "Mirror this cluster instead, for at most a minute or about 1 GiB. It is only read.",
        .value = "HOST:PORT"},
       {.name = "--topics",
        .target = &flags.topics,
        .help = "Which of its topics. All by default.",
        .value = "PATTERNS",
        .needs = "--source"},
       {.name = "--mirror-config",
        .target = &flags.mirror_config,
        .help = "More settings for the mirror, such as credentials.",
        .value = "FILE",
        .needs = "--source"}}};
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
  MirrorOwnCluster(directory.path(), settings, flags.topics);
}

int Main(int argc, char** argv) {
  Flags flags;
  if (const std::optional<int> exit = CommandLineFor(flags).Parse(argc, argv)) return *exit;
  // None of these may end the process before it has deleted its files.
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE}) {
    std::signal(signal, [](int /*signal*/) { Interrupt(); });
  }
  try {
    Run(flags);
    return 0;
  } catch (const Failure& failure) {
    std::cerr << "kmirror-demo: " << failure.what() << "\n";
    return 1;
  }
}

}  // namespace
}  // namespace kmirror::demo

int main(int argc, char** argv) { return kmirror::demo::Main(argc, argv); }
