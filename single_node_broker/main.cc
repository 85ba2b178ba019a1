// kmirror-broker: runs the single-node broker until SIGTERM or SIGINT.
#include <sys/resource.h>

#include <csignal>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "kmirror/adapters/properties/properties.h"
#include "kmirror/settings.h"
#include "kmirror/single_node_broker/broker.h"
#include "kmirror/single_node_broker/command_line.h"

namespace kmirror::broker {
namespace {

constexpr int kExitFailure = 1;

struct Flags {
  std::string data_directory;
  std::string listen = "127.0.0.1:9092";
  std::optional<std::string> config_file;
  std::vector<std::string> overrides;
};

CommandLine CommandLineFor(Flags& flags) {
  return {"kmirror-broker",
          "A single-node Kafka-compatible broker with cluster mirroring. It has no replication,\n"
          "transactional producers, retention, compaction or authentication.",
          {{.name = "--data-dir",
            .target = &flags.data_directory,
            .help = "Where it keeps its logs. Created if it is missing.",
            .value = "DIR",
            .required = true},
           {.name = "--listen",
            .target = &flags.listen,
            .help = "127.0.0.1:9092 by default. Port 0 takes any that is free.",
            .value = "HOST:PORT"},
           {.name = "--config",
            .target = &flags.config_file,
            .help = "Settings, as a .properties file. docs/single-node-broker.md lists them.",
            .value = "FILE"},
           {.name = "--override",
            .target = &flags.overrides,
            .help = "One setting, which outranks the file. It may be repeated.",
            .value = "KEY=VALUE"}}};
}

class StderrLog final : public Observer {
 public:
  void Log(Severity severity, absl::string_view message) override {
    constexpr const char* kLabels[] = {" INFO ", " WARN ", " ERROR "};
    std::cerr << absl::StrCat(
        absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone()),
        kLabels[static_cast<size_t>(severity)], message, "\n");
  }
};

absl::StatusOr<BrokerOptions> ReadOptions(const Flags& flags, Observer& log) {
  if (flags.data_directory.empty()) return absl::InvalidArgumentError("--data-dir is empty");
  const absl::StatusOr<Address> listen = ParseListener(flags.listen);
  if (!listen.ok()) {
    return absl::InvalidArgumentError(absl::StrCat("--listen: ", listen.status().message()));
  }
  Properties settings;
  for (const std::string& setting : flags.overrides) {
    const size_t equals = setting.find('=');
    if (equals == 0 || equals == std::string::npos) {
      return absl::InvalidArgumentError("--override takes KEY=VALUE");
    }
    settings[setting.substr(0, equals)] = setting.substr(equals + 1);
  }
  if (flags.config_file) {
    absl::StatusOr<properties::File> file = properties::Read(*flags.config_file);
    if (!file.ok()) return file.status();
    for (const std::string& warning : file->warnings) log.Log(Severity::kWarning, warning);
    settings.merge(file->values);
  }
  BrokerOptions options = {
      .listen = *listen, .disk = {.directory = flags.data_directory}, .observer = &log};
  const absl::StatusOr<std::vector<std::string>> unused = ApplySettings(settings, options);
  if (!unused.ok()) return unused.status();
  for (const std::string& key : *unused) {
    log.Log(Severity::kWarning, absl::StrCat(SettingLabel(key), " has no effect on this broker"));
  }
  return options;
}

// The usual soft limit of 1,024 is below max.connections and the store's files together.
void RaiseOpenFileLimit() {
  rlimit limit = {};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

absl::Status ServeUntilSignal(BrokerOptions options) {
  // Blocked before any thread starts, so that only sigwait() sees them.
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::signal(SIGPIPE, SIG_IGN);
  RaiseOpenFileLimit();

  const absl::StatusOr<std::unique_ptr<Broker>> broker = Broker::Start(std::move(options));
  if (!broker.ok()) return broker.status();
  if (const std::optional<Address> metrics = (*broker)->metrics_address()) {
    std::cerr << absl::StrCat("Metrics are at http://", metrics->ToString(), "/metrics\n");
  }
  std::cout << absl::StrCat("kmirror-broker of cluster ", (*broker)->store().cluster_id(),
                            " is ready on ", (*broker)->address().ToString(), "\n")
            << std::flush;
  int signal = 0;
  sigwait(&signals, &signal);
  return (*broker)->Stop();
}

int Fail(int exit_status, absl::string_view message) {
  std::cerr << "kmirror-broker: " << message << "\n";
  return exit_status;
}

int Main(int argc, char** argv) {
  Flags flags;
  if (const std::optional<int> exit = CommandLineFor(flags).Parse(argc, argv)) return *exit;
  StderrLog log;
  absl::StatusOr<BrokerOptions> options = ReadOptions(flags, log);
  if (!options.ok()) return Fail(kExitUsage, options.status().message());
  const absl::Status status = ServeUntilSignal(*std::move(options));
  return status.ok() ? 0 : Fail(kExitFailure, status.message());
}

}  // namespace
}  // namespace kmirror::broker

int main(int argc, char** argv) { return kmirror::broker::Main(argc, argv); }
