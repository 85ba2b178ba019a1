#include "kmirror/single_node_broker/demo/stage.h"

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "kmirror/wire/admin.h"

namespace kmirror::demo {
namespace {

constexpr absl::Duration kPollInterval = absl::Milliseconds(20);
constexpr absl::Duration kPatience = absl::Seconds(60);

std::atomic<bool> interrupted = false;

bool IsWritable(const TopicPartition& /*partition*/, const wire::DescribedPartition& described) {
  return described.writable;
}

}  // namespace

TemporaryDirectory::TemporaryDirectory() {
  const char* parent = std::getenv("TMPDIR");
  if (parent == nullptr || *parent == '\0') parent = "/tmp";
  std::string name = absl::StrCat(parent, "/kmirror-demo-XXXXXX");
  if (mkdtemp(name.data()) == nullptr) {
    throw Failure(
        absl::StrCat("cannot create a directory in ", parent, ": ", std::strerror(errno)));
  }
  path_ = name;
}

TemporaryDirectory::~TemporaryDirectory() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Site::Site(const std::filesystem::path& directory, broker::BrokerOptions options)
    : options_(std::move(options)) {
  options_.disk.directory = directory;
  // A minute by default, which is long to watch.
  options_.engine.metadata_refresh_interval = absl::Milliseconds(500);
  options_.observer = this;
  Start();
}

void Site::Start() {
  broker_ = Must(broker::Broker::Start(options_));
  client_.emplace(Properties{{"bootstrap.servers", address()}});
}

void Site::Stop() {
  client_.reset();
  Must(std::exchange(broker_, nullptr)->Stop());
}

void Site::Count(const std::string& /*mirror*/, Event event, int64_t amount) {
  if (event == Event::kBytesFetched) bytes_fetched_ += amount;
}

void Step(absl::string_view title) { std::cout << "\n== " << title << "\n" << std::flush; }

void Tell(absl::string_view line) { std::cout << "   " << line << "\n" << std::flush; }

void TellCommand(const Site& site, absl::string_view arguments) {
  Tell(absl::StrCat("$ kafka-cluster-mirrors --bootstrap-server ", site.address(), " ", arguments));
}

void Check(bool holds, absl::string_view claim) {
  if (!holds) throw Failure(absl::StrCat("this check failed: ", claim));
  Tell(absl::StrCat("ok: ", claim));
}

void Interrupt() { interrupted = true; }

bool Poll(absl::Duration time, const std::function<bool()>& done) {
  const absl::Time deadline = absl::Now() + time;
  while (true) {
    if (interrupted) throw Failure("interrupted");
    if (done()) return true;
    if (absl::Now() > deadline) return false;
    absl::SleepFor(kPollInterval);
  }
}

void AwaitPartitions(Site& site, const std::string& mirror, const PartitionTest& ready) {
  std::string holdup;
  const bool done = Poll(kPatience, [&] {
    const DescribedPartitions partitions = site.client().DescribeMirror(mirror);
    holdup = partitions.empty() ? "it has no partitions" : "";
    for (const auto& [partition, described] : partitions) {
      if (!ready(partition, described)) holdup = Summary(partition, described);
    }
    return holdup.empty();
  });
  if (!done) throw Failure(absl::StrCat("gave up waiting for ", mirror, ": ", holdup));
}

void StopMirror(Site& site, const std::string& mirror) {
  TellCommand(site, absl::StrCat("--stop --mirror ", mirror));
  site.client().Admin(wire::StopMirrorTopicsRequest{.mirror_name = mirror});
  AwaitPartitions(site, mirror, IsWritable);
}

void DrainMirror(Site& site, const std::string& mirror) {
  constexpr int32_t kQuietMs = 200;
  TellCommand(site,
              absl::StrCat("--stop --drain --quiet-period ", kQuietMs, "ms --mirror ", mirror));
  const wire::DrainMirrorTopicsRequest request = {
      .mirror_name = mirror, .quiet_ms = kQuietMs, .wait_ms = 0};
  Check(Poll(kPatience, [&] { return site.client().Admin(request).stopped; }),
        "the drain left nothing behind");
  AwaitPartitions(site, mirror, IsWritable);
}

std::string Summary(const TopicPartition& partition, const wire::DescribedPartition& described) {
  const std::string why = described.error_message.value_or(described.waiting_for);
  return absl::StrCat(partition.ToString(), " is ", described.state, why.empty() ? "" : ": ", why);
}

}  // namespace kmirror::demo
