// Mirrors the user's own cluster into an embedded broker, and fails over to the copy.
#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "kmirror/settings.h"
#include "kmirror/single_node_broker/demo/stage.h"
#include "kmirror/single_node_broker/demo/stories.h"
#include "re2/re2.h"

namespace kmirror::demo {
namespace {

constexpr char kMirror[] = "demo";

// A cluster may hold more than a demo should copy.
constexpr absl::Duration kCopyTimeMax = absl::Seconds(60);
constexpr int64_t kCopyBytesMax = int64_t{1} << 30;
constexpr int kPartitionsComparedMax = 100;
constexpr int64_t kOffsetsCompared = 1000;

// Anyone on this machine can reach the demo's broker. With other settings, they could have it send
// the user's credentials to a server of their own.
class OnlyTheseSettings final : public SourceClientFactory {
 public:
  explicit OnlyTheseSettings(Properties settings) : settings_(std::move(settings)) {}

  SourceClientFactory* Over(SourceClientFactory& tcp) {
    tcp_ = &tcp;
    return this;
  }

  absl::StatusOr<std::unique_ptr<SourceClient>> Create(const std::string& mirror,
                                                       const Properties& config) override {
    if (config != settings_) return absl::InvalidArgumentError("the demo has its own settings");
    return tcp_->Create(mirror, config);
  }

 private:
  const Properties settings_;
  SourceClientFactory* tcp_ = nullptr;
};

client::AllowList AllNamedBy(const Properties& settings) {
  client::AllowList allowed;
  for (const auto& [key, setting] : settings) {
    const std::string value(absl::StripAsciiWhitespace(setting));
    const auto add = [&value](std::vector<std::string>& list, const RE2& pattern) {
      re2::StringPiece rest(value);
      for (std::string name; RE2::FindAndConsume(&rest, pattern, &name);) list.push_back(name);
    };
    if (key.ends_with("store.location")) add(allowed.dirs, "^(.+)");
    if (key.ends_with("token.endpoint.url")) add(allowed.urls, "^(http.+)");
    add(allowed.dirs, "^file:(?://(?:localhost)?)?(.+)");
    add(allowed.dirs, R"re((?:keyTab|ticketCache|store\.location)\s*=\s*"(?:FILE:)?([^"]+)")re");
    // A config provider's variable has a path and a key, or only a name in the environment.
    add(allowed.dirs, R"(\$\{[^:}]+:([^:}]+):)");
    add(allowed.variables, R"(\$\{[^:}]+:([^:}]+)\})");
  }
  for (std::string& path : allowed.dirs) path = std::filesystem::absolute(path);
  return allowed;
}

bool Failed(const wire::DescribedPartition& described) { return described.state == "FAILED"; }

// Until each partition has failed, or has once been level with a source that may go on growing.
bool Copy(Site& copy) {
  std::map<TopicPartition, Offset> goals;
  bool level = false;
  Poll(kCopyTimeMax, [&] {
    level = true;
    for (const auto& [partition, described] : copy.client().DescribeMirror(kMirror)) {
      if (described.source_offset.known()) goals.try_emplace(partition, described.source_offset);
      level &= Failed(described) || described.lag == 0 ||
               (goals.contains(partition) && described.destination_offset >= goals[partition]);
    }
    return level || copy.bytes_fetched() >= kCopyBytesMax;
  });
  return level;
}

void TellTopics(Site& copy, const DescribedPartitions& partitions) {
  std::map<std::string, int64_t> offsets;
  for (const auto& [partition, described] : partitions) {
    if (described.state != "MIRRORING") Tell(Summary(partition, described));
    if (described.state == "UNKNOWN") continue;
    const OffsetRange range = copy.client().Offsets(partition);
    offsets[partition.topic] += range.end - range.begin;
  }
  for (const auto& [topic, count] : offsets) Tell(absl::StrCat(topic, ": ", count, " offsets"));
}

// Of a partition's newest batches, which the source is least likely to have compacted since. Gives
// the number of bytes that it compared.
size_t Compare(Cluster& source, Site& copy, const TopicPartition& partition) {
  const OffsetRange ours = copy.client().Offsets(partition);
  const OffsetRange theirs = source.Offsets(partition);
  const Offset from = std::max({ours.begin, theirs.begin, ours.end - kOffsetsCompared});
  if (from >= std::min(ours.end, theirs.end)) return 0;
  const absl::Cord original = source.Fetch(partition, from);
  const absl::Cord copied = copy.client().Fetch(partition, from);
  const size_t bytes = std::min(original.size(), copied.size());
  if (original.Subcord(0, bytes) != copied.Subcord(0, bytes)) {
    throw Failure(absl::StrCat(partition.ToString(), " differs from the source after offset ",
                               from.value(), "; has the source just compacted it?"));
  }
  return bytes;
}

void CompareAll(Cluster& source, Site& copy, const DescribedPartitions& partitions) {
  size_t bytes = 0;
  int compared = 0;
  for (const auto& [partition, described] : partitions) {
    if (described.state != "MIRRORING" || compared == kPartitionsComparedMax) continue;
    const size_t equal = Compare(source, copy, partition);
    bytes += equal;
    compared += equal > 0 ? 1 : 0;
  }
  if (compared == 0) return Tell("There are no records to compare.");
  Tell(absl::StrCat("ok: the newest ", bytes, " bytes of ", compared,
                    " partitions equal the source's"));
}

}  // namespace

void MirrorOwnCluster(const std::filesystem::path& directory, const Properties& settings,
                      const std::string& patterns) {
  Cluster source(settings);
  Step(absl::StrCat("1. Mirror ", settings.at("bootstrap.servers"), ", which is only read"));
  const wire::MetadataResponse cluster = source.Send(wire::MetadataRequest::OfBrokers());
  Tell(absl::StrCat("Brokers there: ", cluster.brokers.size(), "."));

  OnlyTheseSettings sources(settings);
  Site copy(directory / "copy",
            {.allowed = AllNamedBy(settings),
             .wrap_sources = [&sources](SourceClientFactory& tcp) { return sources.Over(tcp); }});
  TellCommand(copy,
              absl::StrCat("--create --mirror ", kMirror, " --mirror-config mirror.properties"));
  for (const std::string& warning : copy.client().CreateMirror(kMirror, settings)) Tell(warning);
  TellCommand(copy, absl::StrCat("--start --mirror ", kMirror, " --topics '", patterns, "'"));
  copy.client().StartMirror(kMirror, SplitPatternList(patterns));
  if (!Copy(copy)) Tell("The demo copies for at most a minute, and about 1 GiB. That is reached.");

  const DescribedPartitions partitions = copy.client().DescribeMirror(kMirror);
  if (partitions.empty()) throw Failure(absl::StrCat("no topic matches ", patterns));
  TellTopics(copy, partitions);
  Check(std::ranges::all_of(partitions,
                            [](const auto& entry) {
                              return !Failed(entry.second) && entry.second.source_offset.known();
                            }),
        "every partition is being mirrored");
  CompareAll(source, copy, partitions);

  Step("2. Fail over to the copy");
  StopMirror(copy, kMirror);
  const TopicPartition& first = partitions.begin()->first;
  const Offset end = copy.client().Offsets(first).end;
  const wire::Batch batch = {
      .records = {{.timestamp_ms = absl::ToUnixMillis(absl::Now()), .value = "hello"}}};
  Check(Must(copy.client().Produce(first, batch)) == end,
        absl::StrCat("the copy of ", first.ToString(), " takes a write at offset ", end.value()));
  Step("Done. The copy is deleted");
}

}  // namespace kmirror::demo
