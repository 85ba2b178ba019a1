// LoopbackMirror. Its commands are those of kafka-cluster-mirrors, and go over TCP as they do.
#include <memory>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/adapters/client/operations.h"
#include "kmirror/adapters/disk/internal/files/try.h"
#include "kmirror/testkit/loopback/cluster.h"
#include "kmirror/testkit/loopback/internal/progress.h"
#include "kmirror/testkit/loopback/internal/site.h"

namespace kmirror::testkit {
namespace {

constexpr char kBootstrapServers[] = "bootstrap.servers";
constexpr absl::Duration kDelayMax = absl::Minutes(1);
// The least that a broker accepts.
constexpr int32_t kDrainQuietMs = 100;

// The defaults pause for up to a second, to spare a source that others use too.
Properties QuickSettings(const model::Site& source) {
  return {{kBootstrapServers, source.address()},
          {"fetch.backoff.ms", "20"},
          {"fetch.wait.max.ms", "100"},
          {"reconnect.backoff.ms", "10"},
          {"reconnect.backoff.max.ms", "50"}};
}

std::vector<wire::MirrorSetting> ToWire(const Properties& settings) {
  std::vector<wire::MirrorSetting> config;
  for (const auto& [name, value] : settings) config.push_back({name, value});
  return config;
}

// The destination's operator, for the length of one command.
struct Operator {
  static absl::StatusOr<Operator> Of(model::Site& destination, const std::string& mirror) {
    // The client would go on trying a cluster that has crashed.
    TRY_ASSIGN(const bool exists, destination.Run([&](broker::Node& node) -> absl::StatusOr<bool> {
      return node.catalog.FindMirror(mirror) != nullptr;
    }));
    TRY_ASSIGN(auto client,
               client::AdminClient::Create({{kBootstrapServers, destination.address()}}));
    return Operator{std::move(client), {absl::Now() + destination.timeout()}, exists};
  }

  template <typename Request>
  absl::StatusOr<typename Request::Response> Call(const Request& request) const {
    return client::CallUntil(*admin, request, deadline);
  }

  std::unique_ptr<client::AdminClient> admin;
  client::Deadline deadline;
  bool mirror_exists = false;
};

absl::Status FirstError(const std::vector<wire::MirrorTopicResult>& topics) {
  for (const auto& [topic, error] : topics) {
    if (error.code == ErrorCode::kNone) continue;
    const absl::Status status = error.status();
    // Kafka's clients retry this one.
    const bool unknown = error.code == ErrorCode::kUnknownTopicOrPartition;
    return {unknown ? absl::StatusCode::kNotFound : status.code(),
            absl::StrCat("topic ", topic, ": ", status.message())};
  }
  return absl::OkStatus();
}

// Names the first partition that has not got there, and why.
absl::Status Outcome(const absl::StatusOr<client::Awaited>& awaited, absl::string_view goal) {
  if (!awaited.ok() || awaited->pending.empty()) return awaited.status();
  const std::string& first = awaited->pending.front();
  for (const wire::DescribedTopic& topic : awaited->mirror.topics) {
    for (const wire::DescribedPartition& partition : topic.partitions) {
      if (TopicPartition{topic.topic_name, partition.partition_index}.ToString() != first) continue;
      return {client::NeedsRecovery(partition) ? absl::StatusCode::kUnknown
                                               : absl::StatusCode::kDeadlineExceeded,
              absl::StrCat(first, " is not ", goal, ", but ", partition.state, ": ",
                           partition.error_message.value_or(partition.waiting_for))};
    }
  }
  return absl::DeadlineExceededError(absl::StrCat(first, " is not ", goal));
}

absl::Status AwaitStopped(const Operator& person, const std::string& mirror,
                          const std::vector<wire::MirrorTopicResult>& topics) {
  TRY(FirstError(topics));
  return Outcome(client::AwaitWritable(*person.admin, mirror, topics, person.deadline), "writable");
}

}  // namespace

std::string LoopbackMirror::name() const {
  return absl::StrCat(source_->name(), "-to-", destination_->name());
}

absl::Status LoopbackMirror::Start(const std::string& topics, const Properties& settings) const {
  if (settings.contains(kBootstrapServers)) {
    return absl::InvalidArgumentError("bootstrap.servers: the source's address is set for you");
  }
  TRY_ASSIGN(const Operator person, Operator::Of(*destination_, name()));
  if (!person.mirror_exists) {
    Properties all = settings;
    all.merge(QuickSettings(*source_));
    TRY(person.Call(wire::CreateClusterMirrorRequest{name(), ToWire(all)}).status());
  } else if (!settings.empty()) {
    TRY(person.Call(wire::AlterClusterMirrorRequest{name(), ToWire(settings)}).status());
  }
  const wire::StartMirrorTopicsRequest request = {.mirror_name = name(),
                                                  .topic_patterns = std::vector{topics}};
  TRY_ASSIGN(const auto started, person.Call(request));
  TRY(FirstError(started.topics));
  return Outcome(client::AwaitAligned(*person.admin, name(), started.topics, person.deadline),
                 "aligned");
}

absl::Status LoopbackMirror::Stop() const {
  TRY_ASSIGN(const Operator person, Operator::Of(*destination_, name()));
  TRY_ASSIGN(const auto stopped, person.Call(wire::StopMirrorTopicsRequest{name()}));
  return AwaitStopped(person, name(), stopped.topics);
}

absl::Status LoopbackMirror::Drain() const {
  TRY_ASSIGN(const Operator person, Operator::Of(*destination_, name()));
  const wire::DrainMirrorTopicsRequest request = {.mirror_name = name(), .quiet_ms = kDrainQuietMs};
  TRY_ASSIGN(const auto drained, client::Drain(*person.admin, request, person.deadline));
  if (drained.moving.empty()) return AwaitStopped(person, name(), drained.topics);
  const wire::DrainObstacle& first = drained.moving.front();
  return absl::DeadlineExceededError(
      absl::StrCat("gave up draining ", first.topic_name.empty() ? name() : first.topic_name, ": ",
                   first.reason));
}

absl::Status LoopbackMirror::AwaitCaughtUp() const {
  return model::Progress(*source_, *destination_, name()).AwaitCaughtUp();
}

absl::Status LoopbackMirror::AwaitState(const TopicPartition& partition,
                                        state::PartitionState state) const {
  return model::Progress(*source_, *destination_, name()).AwaitState(partition, state);
}

void LoopbackMirror::Disconnect() const { source_->links().SetDown(destination_->name(), true); }

void LoopbackMirror::Connect() const { source_->links().SetDown(destination_->name(), false); }

absl::Status LoopbackMirror::Delay(absl::Duration delay) const {
  if (delay < absl::ZeroDuration() || delay > kDelayMax) {
    return absl::InvalidArgumentError(
        absl::StrCat("a delay is from 0 to 1m, not ", absl::FormatDuration(delay)));
  }
  source_->links().SetDelay(destination_->name(), delay);
  return absl::OkStatus();
}

}  // namespace kmirror::testkit
