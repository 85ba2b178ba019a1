// The actions that start, stop and pause topics.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/audit/dry_run.h"
#include "kmirror/audit/salvage.h"
#include "kmirror/examples/cli/actions.h"
#include "kmirror/examples/cli/describe_text.h"
#include "kmirror/examples/cli/text.h"

namespace kmirror::cli {
namespace {

using wire::DescribedPartition;

template <typename Request>
Request TopicsRequest(const Session& session) {
  auto request = session.NewRequest<Request>();
  request.topic_patterns = session.options().topics;
  return request;
}

template <typename Request>
absl::StatusOr<Outcome> Ask(const Session& session, const char* verb) {
  const auto request = TopicsRequest<Request>(session);
  const auto response = session.client().Call(request);
  if (!response.ok()) return response.status();
  return Outcome{.verb = verb, .mirror = request.mirror_name, .topics = response->topics};
}

template <typename Request>
absl::Status AskAndReport(Session& session, const char* verb) {
  const absl::StatusOr<Outcome> outcome = Ask<Request>(session, verb);
  if (!outcome.ok()) return outcome.status();
  session.Print(*outcome);
  session.Judge(*outcome);
  return absl::OkStatus();
}

// Runs client::AwaitAligned or client::AwaitWritable, and adds the host's warnings to `outcome`.
template <typename Wait>
absl::StatusOr<client::Awaited> Await(const Session& session, Wait wait, const char* goal,
                                      Outcome& outcome) {
  client::Deadline deadline = session.deadline();
  // A drain that used its time up must not turn a stop that goes well into a failure.
  if (session.options().drain) deadline.time = deadline.clock.now() + session.timeout();
  Progress progress = session.NewProgress();
  absl::StatusOr<client::Awaited> awaited = wait(
      session.client(), outcome.mirror, *outcome.topics, deadline, [&](size_t done, size_t total) {
        progress.Show(absl::StrCat(done, " of ", total, " partitions are ", goal));
      });
  if (awaited.ok()) std::ranges::copy(awaited->warnings, std::back_inserter(outcome.warnings));
  return awaited;
}

void FindTails(const Session& session, StartReport& report) {
  bool dropped = false;
  ForEachPartition(report.mirror, [&](const auto& /*topic*/, const DescribedPartition& each) {
    dropped |= each.cut || each.set_aside;
  });
  if (!dropped) return;
  const absl::StatusOr<audit::TailList> list = audit::ListTails(session.Channel(/*limited=*/false));
  if (!list.ok()) {
    report.outcome.warnings.push_back(
        absl::StrCat("cannot list the preserved tails: ", list.status().message()));
    return;
  }
  ForEachPartition(report.mirror, [&](const std::string& topic, const DescribedPartition& each) {
    const TopicPartition id{topic, each.partition_index};
    if (const auto* tail = each.cut ? list->Find(id, *each.cut) : nullptr) report.tails[id] = *tail;
    if (const auto* tail = each.set_aside ? list->FindSetAside(id, *each.set_aside) : nullptr) {
      report.set_aside_tails[id] = *tail;
    }
  });
}

// What holds up the partitions that have neither aligned nor failed for good.
void WarnOfUnaligned(const client::Awaited& awaited, Outcome& outcome) {
  wire::DescribedMirror held = awaited.mirror;
  std::vector<std::string> names;
  std::erase_if(held.topics, [&](wire::DescribedTopic& topic) {
    if (topic.partitions.empty()) {
      names.push_back(topic.topic_name);
      return false;
    }
    std::erase_if(topic.partitions,
                  [](const auto& each) { return each.aligned || client::NeedsRecovery(each); });
    return topic.partitions.empty();
  });
  ForEachPartition(held, [&](const std::string& topic, const DescribedPartition& each) {
    names.push_back(PartitionName(topic, each.partition_index));
  });
  if (names.empty()) return;
  outcome.warnings.push_back(
      "the start goes on, and --describe will show what these cut once they have aligned: " +
      FirstFew(names));
  std::ranges::move(PartitionNotes(held), std::back_inserter(outcome.warnings));
}

absl::StatusOr<StopReport> StopAtOnce(const Session& session) {
  absl::StatusOr<Outcome> outcome = Ask<wire::StopMirrorTopicsRequest>(session, "Stopped");
  if (!outcome.ok()) return outcome.status();
  return StopReport{.outcome = *std::move(outcome)};
}

std::string Subjects(const std::vector<wire::DrainObstacle>& moving) {
  std::vector<std::string> names;
  std::ranges::transform(moving, std::back_inserter(names), SubjectOf);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return FirstFew(names);
}

absl::StatusOr<StopReport> StopOnceDrained(const Session& session) {
  auto request = TopicsRequest<wire::DrainMirrorTopicsRequest>(session);
  request.quiet_ms =
      static_cast<int32_t>(absl::ToInt64Milliseconds(session.options().quiet_period));
  Progress progress = session.NewProgress();
  auto response =
      client::Drain(session.client(), request, session.deadline(), [&](const auto& moving) {
        if (moving.empty()) return;
        progress.Show(
            absl::StrCat("waiting for ", SubjectOf(moving.front()),
                         moving.size() > 1 ? absl::StrCat(" and ", moving.size() - 1, " more") : "",
                         ": ", moving.front().reason));
      });
  if (client::IsTransient(response.status())) {
    return absl::UnknownError(
        absl::StrCat("only --describe can tell whether the drain has stopped the mirror: ",
                     response.status().message()));
  }
  if (!response.ok()) return response.status();
  return StopReport{.outcome = {.verb = "Drained and stopped",
                                .mirror = request.mirror_name,
                                .topics = std::move(response->topics),
                                .warnings = std::move(response->warnings)},
                    .stopped = response->stopped,
                    .moving = std::move(response->moving)};
}

}  // namespace

absl::Status Start(Session& session) {
  absl::StatusOr<Outcome> outcome = Ask<wire::StartMirrorTopicsRequest>(session, "Started");
  if (!outcome.ok()) return outcome.status();
  StartReport report{.outcome = *std::move(outcome)};
  const auto awaited = Await(session, client::AwaitAligned, "aligned", report.outcome);
  if (awaited.ok()) {
    report.mirror = awaited->mirror;
    FindTails(session, report);
    WarnOfUnaligned(*awaited, report.outcome);
  } else {
    report.outcome.warnings.push_back(absl::StrCat(
        "the start is under way, but what it cuts cannot be seen: ", awaited.status().message()));
  }
  session.Print(report);
  session.Judge(report.outcome);
  ForEachPartition(report.mirror, [&](const std::string& topic, const DescribedPartition& each) {
    if (!client::NeedsRecovery(each)) return;
    session.Fail(absl::StrCat(PartitionName(topic, each.partition_index),
                              " has failed: ", each.error_message.value_or("")));
  });
  return absl::OkStatus();
}

absl::Status DryRun(Session& session) {
  const auto request = TopicsRequest<wire::StartMirrorTopicsRequest>(session);
  const auto topics = [&] {
    Progress progress = session.NewProgress();
    return audit::DryRunStart(session.Channel(), request, [&](int64_t planned, int64_t total) {
      progress.Show(absl::StrCat(planned, " of ", total, " partitions are planned"));
    });
  }();
  if (!topics.ok()) return topics.status();
  session.Print(DryRunReport{request.mirror_name, *topics});
  for (const wire::PlannedTopic& topic : *topics) {
    session.Judge({.topics = {{{topic.topic_name, topic.error}}}});
    for (const wire::PlannedPartition& plan : topic.partitions) {
      if (plan.error.code == ErrorCode::kNone) continue;
      session.Fail(absl::StrCat(PartitionName(topic.topic_name, plan.partition_index), ": ",
                                plan.error.status().message()));
    }
  }
  return absl::OkStatus();
}

absl::Status Stop(Session& session) {
  absl::StatusOr<StopReport> report =
      session.options().drain ? StopOnceDrained(session) : StopAtOnce(session);
  if (!report.ok()) return report.status();
  const std::string after = absl::StrCat("after ", TimeText(session.timeout()));
  absl::Status result;
  if (!report->stopped) {
    result = absl::AbortedError(
        report->moving.empty()
            ? "nothing was stopped, and mirroring goes on"
            : absl::StrCat("nothing was stopped, and mirroring goes on: ", after,
                           " the drain still waits for ", Subjects(report->moving)));
  } else if (auto awaited = Await(session, client::AwaitWritable, "writable", report->outcome);
             awaited.ok()) {
    report->mirror = std::move(awaited->mirror);
    report->writable = awaited->pending.empty();
    if (!report->writable) {
      result = absl::DeadlineExceededError(
          absl::StrCat("the stop goes on, but ", after,
                       " these are not writable: ", FirstFew(awaited->pending)));
    }
  } else {
    result = absl::UnknownError(absl::StrCat("the stop is under way, but its end cannot be seen: ",
                                             awaited.status().message()));
  }
  if (!report->writable) report->outcome.verb = "Asked to stop";
  session.Print(*report);
  session.Judge(report->outcome);
  return result;
}

absl::Status Pause(Session& session) {
  return AskAndReport<wire::PauseMirrorTopicsRequest>(session, "Paused");
}

absl::Status Resume(Session& session) {
  return AskAndReport<wire::ResumeMirrorTopicsRequest>(session, "Resumed");
}

absl::Status Recover(Session& session) {
  return AskAndReport<wire::RecoverMirrorTopicsRequest>(session, "Asked to recover");
}

}  // namespace kmirror::cli
