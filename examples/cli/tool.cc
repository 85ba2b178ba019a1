#include "kmirror/examples/cli/tool.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "kmirror/adapters/properties/properties.h"
#include "kmirror/examples/cli/options.h"
#include "kmirror/examples/cli/output.h"
#include "kmirror/settings.h"
#include "re2/re2.h"

namespace kmirror::cli {
namespace {

using wire::DescribeClusterMirrorsRequest;

constexpr char kBootstrapServersKey[] = "bootstrap.servers";

void PrintLine(std::ostream& stream, absl::string_view prefix, absl::string_view text) {
  stream << prefix << Printable(text) << '\n';
}

absl::StatusOr<std::unique_ptr<client::AdminClient>> Connect(const Options& options,
                                                             const Environment& environment) {
  absl::StatusOr<properties::File> file = properties::File();
  if (options.command_config) file = properties::Read(*options.command_config);
  if (!file.ok()) return file.status();
  client::ClientProperties settings = file->values;
  settings.try_emplace("client.id", "kafka-cluster-mirrors");
  settings[kBootstrapServersKey] = options.bootstrap_server;
  auto client = environment.connect(settings);
  if (client.ok()) return client;
  absl::string_view message = client.status().message();
  if (absl::ConsumePrefix(&message, kBootstrapServersKey)) {
    return absl::InvalidArgumentError(absl::StrCat("--bootstrap-server", message));
  }
  if (!options.command_config) return client;
  return properties::Locate(client.status(), *options.command_config, *file);
}

absl::Status KeepMatchingTopics(const std::vector<std::string>& patterns, Mirrors& mirrors) {
  std::vector<std::unique_ptr<RE2>> expressions;
  for (const std::string& pattern : patterns) {
    const RE2& expression = *expressions.emplace_back(std::make_unique<RE2>(pattern, RE2::Quiet));
    if (expression.ok()) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("bad pattern '", pattern, "': ", expression.error()));
  }
  for (wire::DescribedMirror& mirror : mirrors) {
    std::erase_if(mirror.topics, [&](const wire::DescribedTopic& topic) {
      return std::ranges::none_of(expressions, [&](const auto& expression) {
        return RE2::FullMatch(topic.topic_name, *expression);
      });
    });
  }
  return absl::OkStatus();
}

// Drops the other partitions, and then the topics that have none.
template <typename Predicate>
void KeepPartitions(Mirrors& mirrors, Predicate keep) {
  for (wire::DescribedMirror& mirror : mirrors) {
    for (wire::DescribedTopic& topic : mirror.topics) {
      std::erase_if(topic.partitions,
                    [&](const auto& partition) { return !keep(topic, partition); });
    }
    std::erase_if(mirror.topics, [](const auto& topic) { return topic.partitions.empty(); });
  }
}

std::vector<std::string> PartitionNames(const Mirrors& mirrors) {
  std::vector<std::string> names;
  for (const wire::DescribedMirror& mirror : mirrors) {
    for (const wire::DescribedTopic& topic : mirror.topics) {
      for (const wire::DescribedPartition& partition : topic.partitions) {
        names.push_back(absl::StrCat(topic.topic_name, "-", partition.partition_index));
      }
    }
  }
  return names;
}

// One line that is redrawn on a terminal, and a plain line now and then in a pipe.
class Progress {
 public:
  Progress(const Environment& environment, bool silent)
      : environment_(environment), silent_(silent), last_shown_(environment.now()) {}
  ~Progress() {
    if (drawn_) environment_.out << kEraseLine << std::flush;
  }

  void Show(absl::string_view text) {
    const bool terminal = environment_.out_is_terminal;
    const absl::Time now = environment_.now();
    if (silent_ || (!terminal && now - last_shown_ < absl::Seconds(5))) return;
    last_shown_ = now;
    drawn_ = terminal;
    environment_.out << (terminal ? kEraseLine : "") << text << (terminal ? "" : "\n")
                     << std::flush;
  }

 private:
  static constexpr char kEraseLine[] = "\r\033[K";

  const Environment& environment_;
  const bool silent_;
  absl::Time last_shown_;
  bool drawn_ = false;
};

// One run of the tool.
class Command {
 public:
  Command(const Options& options, const Environment& environment, client::AdminClient& client)
      : options_(options), environment_(environment), client_(client) {}

  absl::Status Run() {
    switch (options_.action) {
      case Action::kCreate:
        return Configure<wire::CreateClusterMirrorRequest>("Created");
      case Action::kAlter:
        return Configure<wire::AlterClusterMirrorRequest>("Altered");
      case Action::kStart:
        return Report(ActOnTopics<wire::StartMirrorTopicsRequest>("Started"));
      case Action::kStop:
        return Stop();
      case Action::kPause:
        return Report(ActOnTopics<wire::PauseMirrorTopicsRequest>("Paused"));
      case Action::kResume:
        return Report(ActOnTopics<wire::ResumeMirrorTopicsRequest>("Resumed"));
      case Action::kRecover:
        return Report(ActOnTopics<wire::RecoverMirrorTopicsRequest>("Asked to recover"));
      case Action::kDelete:
        return Delete();
      case Action::kList:
        return List();
      case Action::kDescribe:
        return Describe();
    }
    return absl::InternalError("unknown action");
  }

 private:
  template <typename Request>
  Request NewRequest() const {
    return {.mirror_name = *options_.mirror,
            .timeout_ms = static_cast<int32_t>(absl::ToInt64Milliseconds(options_.timeout))};
  }

  std::optional<std::vector<std::string>> MirrorFilter() const {
    if (!options_.mirror) return std::nullopt;
    return std::vector{*options_.mirror};
  }

  template <typename Request>
  absl::Status Configure(const char* verb) {
    const std::string& path = options_.mirror_config;
    const absl::StatusOr<properties::File> file = properties::Read(path);
    if (!file.ok()) return file.status();
    auto request = NewRequest<Request>();
    for (const auto& [key, value] : file->values) {
      if (key.size() + value.size() > wire::kMaxStringBytes) {
        const std::string problem =
            absl::StrCat(SettingLabel(key), ": it is over ", wire::kMaxStringBytes, " bytes");
        return properties::Locate(absl::InvalidArgumentError(problem), path, *file);
      }
      request.config.push_back({key, value});
    }
    // A file that names a source is complete, so stored credentials never go to a new address.
    if constexpr (requires { request.replace; }) {
      request.replace = file->values.contains(kBootstrapServersKey);
    }
    const auto response = client_.Call(request);
    if (ErrorCodeOf(response.status()) == ErrorCode::kInvalidConfig) {
      return properties::Locate(response.status(), path, *file);
    }
    if (!response.ok()) return response.status();
    return Report(
        Outcome{.verb = verb, .mirror = *options_.mirror, .warnings = response->warnings});
  }

  absl::Status Delete() {
    const auto response = client_.Call(NewRequest<wire::DeleteClusterMirrorRequest>());
    if (!response.ok()) return response.status();
    return Report(Outcome{.verb = "Deleted",
                          .mirror = *options_.mirror,
                          .warnings = {"where this mirror stopped is now forgotten, so a failback "
                                       "copies everything again unless mirror.alignment=search"}});
  }

  template <typename Request>
  absl::StatusOr<Outcome> ActOnTopics(const char* verb) {
    auto request = NewRequest<Request>();
    request.topic_patterns = options_.topics;
    const auto response = client_.Call(request);
    if (!response.ok()) return response.status();
    return Outcome{.verb = verb, .mirror = *options_.mirror, .topics = response->topics};
  }

  // Each topic that failed gets a line. The last one is the result.
  absl::Status Report(const absl::StatusOr<Outcome>& outcome) const {
    if (!outcome.ok()) return outcome.status();
    for (const std::string& warning : outcome->warnings) {
      PrintLine(environment_.err, "Warning: ", warning);
    }
    environment_.out << (options_.json ? OutcomeJson(*outcome) : OutcomeText(*outcome))
                     << std::flush;
    absl::Status failure;
    if (!outcome->topics) return failure;
    for (const auto& [topic, error] : *outcome->topics) {
      if (error.code == ErrorCode::kNone) continue;
      if (!failure.ok()) PrintLine(environment_.err, "Error: ", failure.message());
      failure = absl::UnknownError(absl::StrCat("topic '", topic, "': ", error.status().message()));
    }
    return failure;
  }

  absl::Status Stop() {
    const absl::Time deadline = environment_.now() + options_.timeout;
    absl::StatusOr<Outcome> outcome = ActOnTopics<wire::StopMirrorTopicsRequest>("Stopped");
    if (!outcome.ok()) return outcome.status();
    DescribeClusterMirrorsRequest request{.mirror_names = MirrorFilter()};
    request.topics.emplace();
    for (const auto& [topic, error] : *outcome->topics) {
      if (error.code == ErrorCode::kNone) request.topics->push_back({topic});
    }
    const absl::StatusOr<Mirrors> closed = AwaitWritable(request, deadline);
    if (!closed.ok()) {
      return absl::UnknownError(absl::StrCat("the stop is under way, but its end cannot be seen: ",
                                             closed.status().message()));
    }
    const std::vector<std::string> names = PartitionNames(*closed);
    outcome->writable = names.empty();
    if (outcome->writable) return Report(outcome);
    PrintPartitions(*closed);
    return absl::DeadlineExceededError(absl::StrCat("the stop goes on, but after ",
                                                    absl::FormatDuration(options_.timeout),
                                                    " these are not writable: ", FirstFew(names)));
  }

  // Gives the partitions that are still closed at the deadline. A broker may restart meanwhile.
  absl::StatusOr<Mirrors> AwaitWritable(const DescribeClusterMirrorsRequest& request,
                                        absl::Time deadline) {
    Progress progress(environment_, /*silent=*/options_.json);
    for (absl::Duration pause = absl::Milliseconds(10);;
         pause = std::min(pause * 1.5, absl::Seconds(1))) {
      absl::StatusOr<Mirrors> mirrors = ReadMirrors(request);
      if (mirrors.ok()) {
        const size_t total = PartitionNames(*mirrors).size();
        KeepPartitions(*mirrors, [](const auto& topic, const auto& partition) {
          return !partition.writable || topic.desired_state != "STOPPED";
        });
        const size_t left = PartitionNames(*mirrors).size();
        if (left == 0) return mirrors;
        progress.Show(absl::StrCat(total - left, " of ", total, " partitions are writable"));
      } else if (!absl::IsUnavailable(mirrors.status()) &&
                 !absl::IsDeadlineExceeded(mirrors.status())) {
        return mirrors;
      }
      const absl::Duration time_left = deadline - environment_.now();
      if (time_left <= absl::ZeroDuration()) return mirrors;
      environment_.sleep(std::min(pause, time_left));
    }
  }

  absl::StatusOr<Mirrors> ReadMirrors(const DescribeClusterMirrorsRequest& request) {
    auto response = client_.Call(request);
    if (!response.ok()) return response.status();
    for (const wire::DescribedMirror& mirror : response->mirrors) {
      if (mirror.error.code != ErrorCode::kNone) return mirror.error.status();
    }
    return std::move(response->mirrors);
  }

  absl::Status List() {
    if (options_.json) {
      const absl::StatusOr<Mirrors> mirrors = ReadMirrors({.mirror_names = MirrorFilter(),
                                                           .include_mirror_state = false,
                                                           .include_mirror_offset = false});
      if (mirrors.ok()) environment_.out << MirrorsJson(*mirrors);
      return mirrors.status();
    }
    const auto response =
        client_.Call(wire::ListClusterMirrorsRequest{.mirror_name_filter = MirrorFilter()});
    if (!response.ok()) return response.status();
    if (options_.mirror && response->mirrors.empty()) {
      return absl::NotFoundError(absl::StrCat("unknown mirror '", *options_.mirror, "'"));
    }
    environment_.out << ListTable(response->mirrors);
    return absl::OkStatus();
  }

  absl::Status Describe() {
    absl::StatusOr<Mirrors> mirrors = ReadMirrors({.mirror_names = MirrorFilter()});
    if (!mirrors.ok()) return mirrors.status();
    if (options_.topics) {
      absl::Status matched = KeepMatchingTopics(*options_.topics, *mirrors);
      if (!matched.ok()) return matched;
    }
    if (options_.failed) {
      KeepPartitions(
          *mirrors, [](const auto&, const auto& partition) { return partition.state == "FAILED"; });
    }
    PrintPartitions(*mirrors);
    return absl::OkStatus();
  }

  void PrintPartitions(const Mirrors& mirrors) const {
    std::ostream& out = environment_.out;
    if (options_.json) {
      out << PartitionsJson(mirrors);
      for (const std::string& note : MirrorNotes(mirrors))
        PrintLine(environment_.err, "Warning: ", note);
      return;
    }
    if (options_.failed) {
      out << FailureTable(mirrors);
      return;
    }
    out << PartitionTable(mirrors);
    std::vector<std::string> notes = PartitionNotes(mirrors);
    std::ranges::move(MirrorNotes(mirrors), std::back_inserter(notes));
    if (!notes.empty()) out << '\n';
    for (const std::string& note : notes) PrintLine(out, "", note);
  }

  const Options& options_;
  const Environment& environment_;
  client::AdminClient& client_;
};

absl::Status RunCommand(std::vector<std::string> arguments, const Environment& environment) {
  const absl::StatusOr<Options> options = ParseOptions(std::move(arguments));
  if (!options.ok()) {
    return absl::InvalidArgumentError(absl::StrCat(options.status().message(), " (see --help)"));
  }
  if (!options->text.empty()) {
    environment.out << options->text;
    return absl::OkStatus();
  }
  const auto client = Connect(*options, environment);
  if (!client.ok()) return client.status();
  return Command(*options, environment, **client).Run();
}

}  // namespace

int Run(std::vector<std::string> arguments, const Environment& environment) {
  absl::Status status = RunCommand(std::move(arguments), environment);
  if (!environment.out.flush()) status.Update(absl::DataLossError("cannot write the output"));
  if (status.ok()) return 0;
  PrintLine(environment.err, "Error: ", status.message());
  return 1;
}

}  // namespace kmirror::cli
