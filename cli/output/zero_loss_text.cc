#include "kmirror/cli/output/zero_loss_text.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/cli/output/text.h"

namespace kmirror::cli {
namespace {

std::string TopicsText(const std::vector<std::string>& topics) {
  return absl::StrCat(Counted(std::ssize(topics), "topic"), ": ", FirstFew(topics));
}

const char* FenceText(Switchover::Fence fence) {
  if (fence == Switchover::Fence::kWriteGate) return "its write gate";
  return "an ACL that denies Write to everyone, which super users ignore";
}

std::string SynchronousNote(const wire::DescribedMirror& mirror) {
  int64_t delay_ms = -1;
  int64_t covered = 0;
  for (const wire::DescribedTopic& topic : mirror.topics) {
    if (!topic.synchronous || topic.desired_state == "STOPPED") continue;
    ++covered;
    for (const auto& partition : topic.partitions)
      delay_ms = std::max(delay_ms, partition.confirmation_delay_ms);
  }
  if (covered == 0) return "";
  return absl::StrCat(
      mirror.mirror_name, ": synchronous for ", Counted(covered, "topic"),
      mirror.synchronous_transactions ? ", with transactions" : "",
      delay_ms < 0 ? "" : absl::StrCat("; a confirmation takes up to ", MillisText(delay_ms)));
}

// Empty if nothing is amiss.
std::string TopicWarning(const wire::DescribedMirror& mirror, const wire::DescribedTopic& topic) {
  constexpr int64_t kConfirmationAgeMaxMs = 5000;
  const bool runs = topic.desired_state != "STOPPED";
  switch (topic.switchover) {
    case Switchover::Stage::kBegun:
      if (!runs) return "it was stopped during a switchover, which may have left the source closed";
      return "a switchover is under way, and the source may be closed; run --switchover again, or "
             "with --abort";
    case Switchover::Stage::kAbandoned:
      if (runs) return "the source may still be closed; run --switchover --abort";
      break;
    case Switchover::Stage::kPromoted:
      return "the reverse mirror of its switchover has yet to start; run --switchover again";
    default:
      break;
  }
  if (!runs || mirror.synchronous != Synchronous::Stage::kOn) return "";
  if (!topic.synchronous)
    return "not synchronous, since it joined later; run --synchronous on again";
  const bool confirms =
      std::ranges::all_of(topic.partitions, [](const wire::DescribedPartition& each) {
        return each.confirmation_age_ms >= 0 && each.confirmation_age_ms < kConfirmationAgeMaxMs;
      });
  return confirms ? "" : "the source is not getting confirmations, so it acknowledges no write";
}

const char* ModeWarning(Synchronous::Stage stage) {
  switch (stage) {
    case Synchronous::Stage::kStarting:
      return "--synchronous on has not finished; run it again, or turn it off";
    case Synchronous::Stage::kEnding:
      return "--synchronous off has not finished, and the source may still wait; run it again";
    case Synchronous::Stage::kForcedOff:
      return "no longer synchronous: the source was forced to stop waiting; run --synchronous on "
             "or off";
    default:
      return nullptr;
  }
}

// The topics that share each text. `closed` chooses between the two kinds of guard.
std::vector<std::string> GuardLines(const Description& description, bool closed) {
  std::map<std::string, std::vector<std::string>> topics;
  for (const wire::DescribedGuard& guard : description.guards) {
    if (!(closed ? guard.closed : guard.synchronous)) continue;
    const std::string whose =
        absl::StrCat("mirror ", guard.mirror_name, " of cluster ", guard.cluster_id);
    topics[closed ? absl::StrCat("closed for writes by a switchover to ", whose,
                                 "; if it has not finished, finish or abort it there. If that "
                                 "cluster is lost, run --switchover --abort --force --mirror ",
                                 guard.mirror_name, " here")
                  : absl::StrCat("writes wait for ", whose,
                                 "; if that is lost, run --synchronous off --force here")]
        .push_back(guard.topic_name);
  }
  std::vector<std::string> lines;
  lines.reserve(topics.size());
  for (const auto& [text, names] : topics)
    lines.push_back(absl::StrCat(FirstFew(names), ": ", text));
  return lines;
}

}  // namespace

std::string ToText(const SwitchoverReport& report) {
  const zero_loss::SwitchoverReport& result = report.result;
  const bool planned = report.dry_run;
  std::vector<std::string> lines = {absl::StrCat(
      planned ? "Would switch over mirror " : "Switched over mirror ", report.mirror, ", ",
      TopicsText(result.topics),
      planned ? ". Nothing was changed." : ". Each of their partitions is writable here.")};
  if (result.closed_for)
    lines.push_back(absl::StrCat("Writes were closed for ", TimeText(*result.closed_for), "."));
  if (result.fence == Switchover::Fence::kNone) {
    lines.emplace_back(
        "NOTHING keeps producers out of the source. --describe shows any write that goes there.");
  } else if (planned || result.reverse.empty()) {
    lines.push_back(
        absl::StrCat(planned ? "The source would be closed by " : "The source stays closed by ",
                     FenceText(result.fence), "."));
  }
  if (!result.reverse.empty()) {
    lines.push_back(absl::StrCat("The source ", planned ? "would then mirror" : "now mirrors",
                                 " this cluster, by mirror ", result.reverse, "."));
  }
  return Lines(lines);
}

std::string ToText(const ClaimReport& report) {
  const std::string topics = TopicsText(report.topics);
  switch (report.change) {
    case ClaimReport::Change::kReopened:
      return Lines({report.topics.empty()
                        ? "No switchover had closed the source."
                        : absl::StrCat("The source takes writes again to ", topics, ".")});
    case ClaimReport::Change::kReleased:
      return Lines({report.topics.empty()
                        ? "No topic was waiting."
                        : absl::StrCat("The source no longer waits for ", topics, ".")});
    default:
      return Lines({absl::StrCat("Mirror ", report.mirror, " is synchronous for ", topics, "."),
                    report.change == ClaimReport::Change::kHeld
                        ? "The source refuses transactional writes to them, and those with acks=1."
                        : "Every transaction and group of the source waits for it too. Writes with "
                          "acks=1 are refused."});
  }
}

std::string AcknowledgedText(const wire::DescribedMirror& mirror) {
  const std::optional<std::vector<std::string>> lacking = MayLackAcknowledged(mirror);
  if (!lacking) return "";
  if (!lacking->empty())
    return Lines({"Acknowledged writes MAY BE MISSING, in " + FirstFew(*lacking) + "."});
  return Lines({"No acknowledged write is missing, unless the source was forced to stop waiting."});
}

std::vector<std::string> ZeroLossNotes(const Description& description) {
  std::vector<std::string> notes = GuardLines(description, /*closed=*/false);
  for (const wire::DescribedMirror& mirror : description.mirrors) {
    if (std::string note = SynchronousNote(mirror); !note.empty()) notes.push_back(std::move(note));
  }
  return notes;
}

std::vector<std::string> ZeroLossWarnings(const Description& description) {
  std::vector<std::string> warnings = GuardLines(description, /*closed=*/true);
  for (const wire::DescribedMirror& mirror : description.mirrors) {
    if (const char* text = ModeWarning(mirror.synchronous))
      warnings.push_back(absl::StrCat(mirror.mirror_name, ": ", text));
    std::map<std::string, std::vector<std::string>> topics;
    for (const wire::DescribedTopic& topic : mirror.topics)
      topics[TopicWarning(mirror, topic)].push_back(topic.topic_name);
    topics.erase("");
    for (const auto& [text, names] : topics)
      warnings.push_back(absl::StrCat(mirror.mirror_name, ": ", FirstFew(names), ": ", text));
  }
  return warnings;
}

}  // namespace kmirror::cli
