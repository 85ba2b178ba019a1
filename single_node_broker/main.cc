// kmirror-broker: runs the example broker until SIGTERM or SIGINT.
#include <getopt.h>
#include <sys/resource.h>

#include <csignal>
#include <iostream>
#include <optional>
#include <string>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "kmirror/adapters/properties/properties.h"
#include "kmirror/settings.h"
#include "kmirror/single_node_broker/broker.h"
#include "kmirror/version.h"

namespace kmirror::broker {
namespace {

constexpr char kUsage[] =
    R"(Usage: kmirror-broker --data-dir DIR [--listen HOST:PORT] [--config FILE] [--override KEY=VALUE]...

A single-node Kafka-compatible broker with cluster mirroring. It is an example: it has no
replication, transactional producers, retention, compaction or authentication.

  --data-dir DIR        Where it keeps its logs. Created if it is missing.
  --listen HOST:PORT    127.0.0.1:9092 by default. Port 0 takes any that is free.
  --config FILE         Settings, as a .properties file. docs/example-broker.md lists them.
  --override KEY=VALUE  One setting, which outranks the file.
  --version             Show the release.
  --help                Show this.
)";

constexpr int kExitFailure = 1;
constexpr int kExitUsage = 2;

struct Flags {
  bool help = false;
  bool version = false;
  std::string data_directory;
  std::string listen = "127.0.0.1:9092";
  std::optional<std::string> config_file;
  Properties overrides;
};

class StderrLog final : public Observer {
 public:
  void Log(Severity severity, absl::string_view message) override {
    constexpr const char* kLabels[] = {" INFO ", " WARN ", " ERROR "};
    std::cerr << absl::StrCat(
        absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", absl::Now(), absl::UTCTimeZone()),
        kLabels[static_cast<size_t>(severity)], message, "\n");
  }
};

// Shows no more than the name, since a value may be a secret.
absl::Status BadArgument(absl::string_view problem, absl::string_view argument) {
  return absl::InvalidArgumentError(
      absl::StrCat(problem, " ", absl::CHexEscape(argument.substr(0, argument.find('=')))));
}

absl::StatusOr<Flags> ParseFlags(int argc, char** argv) {
  constexpr option kOptions[] = {{"data-dir", required_argument, nullptr, 'd'},
                                 {"listen", required_argument, nullptr, 'l'},
                                 {"config", required_argument, nullptr, 'c'},
                                 {"override", required_argument, nullptr, 'o'},
                                 {"help", no_argument, nullptr, 'h'},
                                 {"version", no_argument, nullptr, 'v'},
                                 {}};
  Flags flags;
  while (true) {
    const char* argument = argv[optind];
    const int flag = getopt_long(argc, argv, "+:h", kOptions, nullptr);
    if (flag == -1) break;
    if (flag == '?') return BadArgument("there is no flag", argument);
    if (flag == ':') return BadArgument("a value must follow", argument);
    if (flag == 'h') flags.help = true;
    if (flag == 'v') flags.version = true;
    if (flag == 'd') flags.data_directory = optarg;
    if (flag == 'l') flags.listen = optarg;
    if (flag == 'c') flags.config_file = optarg;
    if (flag != 'o') continue;
    const std::string setting = optarg;
    const size_t equals = setting.find('=');
    if (equals == 0 || equals == std::string::npos) {
      return absl::InvalidArgumentError("--override takes KEY=VALUE");
    }
    flags.overrides[setting.substr(0, equals)] = setting.substr(equals + 1);
  }
  if (optind < argc) return BadArgument("unexpected argument", argv[optind]);
  if (flags.data_directory.empty() && !flags.help && !flags.version) {
    return absl::InvalidArgumentError("--data-dir is required");
  }
  return flags;
}

absl::StatusOr<BrokerOptions> ReadOptions(Flags flags, Observer& log) {
  const absl::StatusOr<Address> listen = Address::Parse(flags.listen);
  if (!listen.ok()) {
    return absl::InvalidArgumentError(absl::StrCat("--listen: ", listen.status().message()));
  }
  Properties settings = std::move(flags.overrides);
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
  const absl::StatusOr<Flags> flags = ParseFlags(argc, argv);
  if (!flags.ok()) return Fail(kExitUsage, absl::StrCat(flags.status().message(), "; see --help"));
  if (flags->help || flags->version) {
    std::cout << (flags->help ? kUsage : "kmirror-broker (kmirror) " KMIRROR_VERSION "\n");
    return 0;
  }
  StderrLog log;
  absl::StatusOr<BrokerOptions> options = ReadOptions(*flags, log);
  if (!options.ok()) return Fail(kExitUsage, options.status().message());
  const absl::Status status = ServeUntilSignal(*std::move(options));
  return status.ok() ? 0 : Fail(kExitFailure, status.message());
}

}  // namespace
}  // namespace kmirror::broker

int main(int argc, char** argv) { return kmirror::broker::Main(argc, argv); }
