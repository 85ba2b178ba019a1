// The actions that start, stop and pause topics.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/audit/dry_run.h"
#include "kmirror/audit/salvage.h"
#include "kmirror/cli/actions/actions.h"
#include "kmirror/cli/output/describe_text.h"
#include "kmirror/cli/output/text.h"

namespace kmirror::cli {
namespace {

using wire::DescribedPartition;

template <typename Request>
Request TopicsRequest(const Session& session) {
  auto request = session.NewRequest<Request>();
  request.topic_patterns = session.options().topics;
  if constexpr (requires { request.from_ms; }) {
    if (const auto& from = session.options().from) request.from_ms = *ParseFrom(*from);
  }
  return request;
}

template <typename Request>
absl::StatusOr<Outcome> Ask(const Session& session, const char* verb) {
  const auto request = TopicsRequest<Request>(session);
  const auto response = session.Call(request);
  if (!response.ok()) return response.status();
  return Outcome{.verb = verb,
                 .mirror = request.mirror_name,
                 .topics = response->topics,
                 .warnings = response->warnings};
}

// Runs a wait such as client::AwaitAligned, and adds the host's warnings to `outcome`.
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

// The topics that `mirror` shows without a partition, or not at all, have only a record.
std::vector<wire::MirrorTopicResult*> Absent(const wire::DescribedMirror& mirror,
                                             Outcome& outcome) {
  std::set<std::string> present;
  ForEachPartition(mirror, [&](const std::string& topic, const auto&) { present.insert(topic); });
  std::vector<wire::MirrorTopicResult*> absent;
  for (wire::MirrorTopicResult& topic : *outcome.topics) {
    if (topic.error.code == ErrorCode::kNone && !present.contains(topic.topic_name)) {
      absent.push_back(&topic);
    }
  }
  return absent;
}

void FailAbsentTopics(const wire::DescribedMirror& mirror, Outcome& outcome) {
  for (wire::MirrorTopicResult* topic : Absent(mirror, outcome)) {
    topic->error = {ErrorCode::kUnknownTopicOrPartition,
                    "it is in the mirror, but the local topic does not exist"};
  }
}

void FailBrokenPartitions(Session& session, const wire::DescribedMirror& mirror) {
  ForEachPartition(mirror, [&](const std::string& topic, const DescribedPartition& each) {
    if (!client::NeedsRecovery(each)) return;
    session.Fail(absl::StrCat(PartitionName(topic, each.partition_index),
                              " has failed: ", each.error_message.value_or("")));
  });
}

// A pause or a resume, which has happened only once the partitions have obeyed.
template <typename Request, typename Wait>
absl::StatusOr<wire::DescribedMirror> Switch(Session& session, Wait wait, const char* done,
                                             const char* asked, const char* goal) {
  absl::StatusOr<Outcome> outcome = Ask<Request>(session, asked);
  if (!outcome.ok()) return outcome.status();
  const absl::StatusOr<client::Awaited> awaited = Await(session, wait, goal, *outcome);
  if (!awaited.ok()) {
    outcome->warnings.push_back(
        absl::StrCat("the request was accepted, but its progress cannot be checked: ",
                     awaited.status().message()));
  } else if (awaited->pending.empty()) {
    outcome->verb = done;
  } else {
    outcome->warnings.push_back(absl::StrCat("the request stays in effect, but these are not ",
                                             goal, " yet: ", FirstFew(awaited->pending)));
  }
  if (awaited.ok()) FailAbsentTopics(awaited->mirror, *outcome);
  session.Print(*outcome);
  session.Judge(*outcome);
  return awaited.ok() ? awaited->mirror : wire::DescribedMirror();
}

// What an earlier start did is not this one's, be it repeated by the operator or by a script.
void LeaveOutEarlierStart(const Mirrors& before, StartReport& report) {
  std::set<std::string>& running = report.outcome.running.emplace();
  std::map<TopicPartition, const DescribedPartition*> aligned;
  for (const wire::DescribedMirror& mirror : before) {
    for (const wire::DescribedTopic& topic : mirror.topics) {
      if (topic.desired_state != "MIRRORING" || topic.partitions.empty()) continue;
      running.insert(topic.topic_name);
      for (const DescribedPartition& each : topic.partitions) {
        if (each.aligned) aligned[{topic.topic_name, each.partition_index}] = &each;
      }
    }
  }
  for (wire::DescribedTopic& topic : report.mirror.topics) {
    for (DescribedPartition& each : topic.partitions) {
      const auto earlier = aligned.find({topic.topic_name, each.partition_index});
      if (earlier == aligned.end()) continue;
      if (each.cut == earlier->second->cut) each.cut.reset();
      if (each.set_aside == earlier->second->set_aside) each.set_aside.reset();
    }
  }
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
        absl::StrCat("cannot list the backups of truncated records: ", list.status().message()));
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
  std::erase_if(held.topics, [](wire::DescribedTopic& topic) {
    std::erase_if(topic.partitions,
                  [](const auto& each) { return each.aligned || client::NeedsRecovery(each); });
    return topic.partitions.empty();
  });
  ForEachPartition(held, [&](const std::string& topic, const DescribedPartition& each) {
    names.push_back(PartitionName(topic, each.partition_index));
  });
  if (names.empty()) return;
  outcome.warnings.push_back(
      "the start continues in the background; --describe will show what was truncated once these "
      "partitions have finished log alignment: " +
      FirstFew(names));
  std::ranges::move(PartitionNotes(held), std::back_inserter(outcome.warnings));
}

// The plan stands without it, and a broker of the first release does not know it.
audit::Preflight Preflight(const Session& session, const wire::StartMirrorTopicsRequest& request,
                           const std::vector<wire::PlannedTopic>& plans) {
  auto checked = audit::CheckBeforeStart(session.Channel(), request, plans);
  if (checked.ok()) return *std::move(checked);
  return {.findings = {{"pre-flight", absl::StrCat("not checked: ", checked.status().message())}}};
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
  return StopReport{.outcome = {.verb = "Stopped, WITHOUT a drain,",
                                .mirror = request.mirror_name,
                                .topics = std::move(response->topics),
                                .warnings = std::move(response->warnings),
                                .drained = std::set<std::string>()},
                    .stopped = response->stopped,
                    .moving = std::move(response->moving)};
}

// It is asked once, and a failure is passed over: nothing may hold a failover up.
std::set<std::string> StoppedTopics(const Session& session) {
  const auto list = session.client().Call(
      wire::ListClusterMirrorsRequest{.mirror_name_filter = session.MirrorFilter(),
                                      .desired_state_filter = std::vector<std::string>{"STOPPED"}});
  if (!list.ok() || list->mirrors.empty()) return {};
  return {list->mirrors[0].topic_names.begin(), list->mirrors[0].topic_names.end()};
}

// Holds what the stop has answered against what the topics show. A topic that was stopped earlier
// and has been deleted since is no failure of this stop.
void Reconcile(const std::set<std::string>& stopped_before, StopReport& report) {
  Outcome& outcome = report.outcome;
  std::set<std::string> gone;
  for (const wire::MirrorTopicResult* topic : Absent(report.mirror, outcome)) {
    if (stopped_before.contains(topic->topic_name)) gone.insert(topic->topic_name);
  }
  std::erase_if(*outcome.topics, [&](const auto& each) { return gone.contains(each.topic_name); });
  if (!gone.empty()) {
    outcome.warnings.push_back("these were stopped before, and do not exist here: " +
                               FirstFew({gone.begin(), gone.end()}));
  }
  FailAbsentTopics(report.mirror, outcome);
  if (!outcome.drained) return;
  for (const wire::DescribedTopic& topic : report.mirror.topics) {
    if (topic.drained && !topic.partitions.empty()) outcome.drained->insert(topic.topic_name);
  }
}

void WarnOfSkippingGroups(StopReport& report) {
  std::set<std::string> groups;
  ForEachPartition(report.mirror, [&](const auto& /*topic*/, const DescribedPartition& each) {
    if (!each.stop) return;
    for (const wire::DescribedStop::Group& group : each.stop->clamped) {
      if (MaySkip(group)) groups.insert(group.group_id);
    }
  });
  if (groups.empty()) return;
  report.outcome.warnings.push_back(
      "these groups could not be given the source's offsets, and may skip records: " +
      FirstFew({groups.begin(), groups.end()}));
}

}  // namespace

absl::Status Start(Session& session) {
  // Whoever may not describe the mirror may still start it.
  const absl::StatusOr<Description> before = session.DescribeMirrors();
  if (client::IsTransient(before.status())) return before.status();
  absl::StatusOr<Outcome> outcome = Ask<wire::StartMirrorTopicsRequest>(session, "Started");
  if (!outcome.ok()) return outcome.status();
  StartReport report{.outcome = *std::move(outcome)};
  const auto awaited = Await(session, client::AwaitAligned, "aligned", report.outcome);
  if (awaited.ok()) {
    report.mirror = awaited->mirror;
    FailAbsentTopics(report.mirror, report.outcome);
    WarnOfUnaligned(*awaited, report.outcome);
  } else {
    report.outcome.warnings.push_back(
        absl::StrCat("the start was accepted, but what it truncates cannot be checked: ",
                     awaited.status().message()));
  }
  if (before.ok()) LeaveOutEarlierStart(before->mirrors, report);
  FindTails(session, report);
  session.Print(report);
  session.Judge(report.outcome);
  FailBrokenPartitions(session, report.mirror);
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
  const DryRunReport report{request.mirror_name, *topics, Preflight(session, request, *topics)};
  session.Print(report);
  for (const wire::PlannedTopic& topic : *topics) {
    for (const std::string& warning : topic.warnings) {
      session.Warn(absl::StrCat("topic '", topic.topic_name, "': ", warning));
    }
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
  const std::set<std::string> stopped_before = StoppedTopics(session);
  absl::StatusOr<StopReport> report =
      session.options().drain ? StopOnceDrained(session) : StopAtOnce(session);
  if (!report.ok()) return report.status();
  const std::string after = absl::StrCat("after ", TimeText(session.timeout()));
  absl::Status result;
  if (!report->stopped) {
    result = absl::AbortedError(
        report->moving.empty()
            ? "nothing was stopped, and mirroring continues"
            : absl::StrCat("nothing was stopped, and mirroring continues: ", after,
                           " the drain still waits for ", Subjects(report->moving)));
  } else if (auto awaited = Await(session, client::AwaitWritable, "writable", report->outcome);
             awaited.ok()) {
    report->mirror = std::move(awaited->mirror);
    report->writable = awaited->pending.empty();
    Reconcile(stopped_before, *report);
    WarnOfSkippingGroups(*report);
    if (!report->writable) {
      result = absl::DeadlineExceededError(
          absl::StrCat("the stop continues in the background, but ", after,
                       " these are not writable: ", FirstFew(awaited->pending)));
    }
  } else {
    result = absl::UnknownError(absl::StrCat(
        "the stop was accepted, but its progress cannot be checked: ", awaited.status().message()));
  }
  if (!report->writable) report->outcome.verb = "Asked to stop";
  session.Print(*report);
  session.Judge(report->outcome);
  return result;
}

absl::Status DryRunStop(Session& session) {
  const auto request = TopicsRequest<wire::PlanStopRequest>(session);
  auto response = session.Call(request);
  if (!response.ok()) return response.status();
  const StopDryRunReport report{
      {.verb = "Would stop", .mirror = request.mirror_name, .topics = std::move(response->topics)},
      std::move(response->planned)};
  session.Print(report);
  session.Judge(report.outcome);
  return absl::OkStatus();
}

absl::Status Pause(Session& session) {
  return Switch<wire::PauseMirrorTopicsRequest>(session, client::AwaitPaused, "Paused",
                                                "Asked to pause", "paused")
      .status();
}

absl::Status Resume(Session& session) {
  const auto mirror = Switch<wire::ResumeMirrorTopicsRequest>(
      session, client::AwaitResumed, "Resumed", "Asked to resume", "resumed");
  if (mirror.ok()) FailBrokenPartitions(session, *mirror);
  return mirror.status();
}

absl::Status Recover(Session& session) {
  const auto outcome = Ask<wire::RecoverMirrorTopicsRequest>(session, "Asked to recover");
  if (!outcome.ok()) return outcome.status();
  session.Print(*outcome);
  session.Judge(*outcome);
  return absl::OkStatus();
}

}  // namespace kmirror::cli
