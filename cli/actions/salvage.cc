#include "kmirror/audit/salvage.h"

#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/cli/actions/actions.h"
#include "kmirror/cli/actions/export_file.h"
#include "kmirror/cli/actions/topic_filter.h"
#include "kmirror/cli/output/text.h"

namespace kmirror::cli {
namespace {

using Write = std::function<absl::Status(absl::string_view)>;

// Unset without --mirror. Fails the session if the tails of one that is wanted will not be listed.
absl::StatusOr<std::optional<std::set<std::string>>> TopicsOfMirror(Session& session,
                                                                    const TopicFilter& filter) {
  if (!session.options().mirror) return std::nullopt;
  const auto description = session.DescribeMirrors(/*with_partitions=*/false);
  if (!description.ok()) return description.status();
  std::set<std::string> topics;
  for (const wire::DescribedMirror& mirror : description->mirrors) {
    for (const wire::DescribedTopic& topic : mirror.topics) {
      topics.insert(topic.topic_name);
      if (topic.tails_hidden && filter.Passes(topic.topic_name) &&
          session.options().tails.empty()) {
        session.Fail(
            absl::StrCat("topic '", topic.topic_name,
                         "': not authorized to describe it, so its backups are not listed"));
      }
    }
  }
  return topics;
}

// It may be mistyped, and an export would then look whole without it.
void WarnOfTopicsWithoutTails(const Session& session, const SalvageReport& report) {
  std::set<std::string> found;
  for (const SalvageReport::Tail& tail : report.tails) found.insert(tail.described.name.topic_name);
  for (const std::string& item : session.options().topics.value_or(std::vector<std::string>())) {
    if (IsLegalName(item) && !found.contains(item)) {
      session.Warn(absl::StrCat("topic '", item, "' has no backup that you are authorized to see"));
    }
  }
}

absl::StatusOr<SalvageReport> SelectTails(Session& session) {
  const Options& options = session.options();
  const absl::StatusOr<TopicFilter> filter = TopicFilter::Create(options.topics);
  if (!filter.ok()) return filter.status();
  const auto mirrored = TopicsOfMirror(session, *filter);
  if (!mirrored.ok()) return mirrored.status();
  absl::StatusOr<audit::TailList> list = audit::ListTails(session.Channel());
  if (!list.ok()) return list.status();

  SalvageReport report{.unanswered = std::move(list->unanswered)};
  std::set<std::string> missing(options.tails.begin(), options.tails.end());
  for (wire::DescribedTail& tail : list->tails) {
    const std::string& topic = tail.name.topic_name;
    if (!filter->Passes(topic) || (*mirrored && !(*mirrored)->contains(topic))) continue;
    if (options.tails.empty() || missing.erase(TailLabel(tail.name)) > 0) {
      report.tails.push_back({std::move(tail)});
    }
  }
  if (!missing.empty()) {
    return absl::NotFoundError(
        absl::StrCat("--tail: there is no backup named '", *missing.begin(), "'",
                     report.unanswered.empty() ? "" : " on the brokers that answered"));
  }
  // Whoever named the tails has them all.
  if (!options.tails.empty()) report.unanswered.clear();
  return report;
}

// An export is what an operator produces again, and the source has held what was set aside. A purge
// takes the same tails, since one that no export has saved may be the last copy of its records.
void LeaveOutSetAside(const Session& session, SalvageReport& report) {
  std::vector<std::string> labels;
  for (SalvageReport::Tail& tail : report.tails) {
    tail.left_out = tail.described.set_aside();
    if (tail.left_out) labels.push_back(TailLabel(tail.described.name));
  }
  if (labels.empty()) return;
  session.Warn(absl::StrCat("left out ", Counted(std::ssize(labels), "set-aside backup"),
                            ", whose records were also on the source: ", FirstFew(labels),
                            "; use --set-aside to include all of them, or --tail NAME for one"));
}

// Goes on after a tail that cannot be read, to save what can be saved. Gives each one's error.
absl::StatusOr<std::vector<std::string>> WriteTails(const Session& session, const Write& write,
                                                    SalvageReport& report) {
  Progress progress = session.NewProgress();
  // A redrawn line would be mixed up with the records.
  const bool on_screen =
      session.options().export_path == kStandardOutput && session.environment().out.terminal();
  std::vector<std::string> errors;
  for (SalvageReport::Tail& tail : report.tails) {
    if (tail.left_out) continue;
    const wire::DescribedTail& described = tail.described;
    absl::Status written;
    int64_t records = 0;
    const auto sink = [&](const audit::SalvagedRecord& salvaged) {
      if (records++ % 256 == 0 && !on_screen) {
        progress.Show(absl::StrCat("exporting ", TailLabel(described.name), ": at offset ",
                                   salvaged.record.offset.value(), " of ",
                                   described.offsets.end.value()));
      }
      return written = write(RecordJson(described.name, salvaged));
    };
    const absl::Status read = audit::ExportTail(session.Channel(), described, sink);
    if (!written.ok()) return written;
    if (read.ok()) {
      tail.records = records;
    } else {
      errors.push_back(absl::StrCat("backup ", TailLabel(described.name), ": ", read.message()));
    }
  }
  return errors;
}

absl::Status Export(Session& session, const Write& write, SalvageReport& report) {
  const absl::StatusOr<std::vector<std::string>> errors = WriteTails(session, write, report);
  if (!errors.ok()) return errors.status();
  for (const std::string& error : *errors) session.Fail(error);
  return absl::OkStatus();
}

absl::Status ExportToOutput(Session& session, SalvageReport& report) {
  std::ostream& out = session.environment().out.text;
  const auto write = [&out](absl::string_view line) {
    return out << line ? absl::OkStatus() : absl::DataLossError("cannot write the output");
  };
  if (absl::Status status = Export(session, write, report); !status.ok()) return status;
  return session.failed() ? absl::DataLossError("the export is incomplete") : absl::OkStatus();
}

absl::Status ExportToFile(Session& session, const std::string& path, SalvageReport& report) {
  ExportFile file(path);
  absl::Status status = file.Open();
  if (status.ok() && !session.failed()) {
    status = Export(session, [&file](absl::string_view line) { return file.Write(line); }, report);
  }
  if (!status.ok()) return status;
  if (session.failed()) {
    return absl::DataLossError(absl::StrCat(
        path, " was not written, since it would be incomplete; --export - gives what can be read"));
  }
  status = file.Finish();
  if (status.ok()) report.export_path = path;
  return status;
}

// Gives the error of each tail that stays.
std::vector<std::string> Purge(const Session& session, SalvageReport& report) {
  Progress progress = session.NewProgress();
  std::vector<std::string> errors;
  for (SalvageReport::Tail& tail : report.tails) {
    if (tail.left_out) continue;
    const std::string label = TailLabel(tail.described.name);
    progress.Show("purging " + label);
    const absl::Status status = audit::PurgeTail(session.Channel(), tail.described.name);
    tail.purged = status.ok();
    if (!status.ok())
      errors.push_back(absl::StrCat("cannot purge ", label, ": ", status.message()));
  }
  return errors;
}

}  // namespace

absl::Status Salvage(Session& session) {
  const Options& options = session.options();
  absl::StatusOr<SalvageReport> report = SelectTails(session);
  if (!report.ok()) return report.status();
  for (const std::string& error : report->unanswered) {
    session.Fail("the backups on one broker could not be listed: " + error);
  }
  if (report->tails.empty() && (options.export_path || options.purge)) {
    session.Warn("no backup that you are authorized to see matches");
  } else if (!report->tails.empty()) {
    WarnOfTopicsWithoutTails(session, *report);
  }
  if ((options.export_path || options.purge) && !options.set_aside && options.tails.empty()) {
    LeaveOutSetAside(session, *report);
  }
  if (options.export_path == kStandardOutput) return ExportToOutput(session, *report);
  if (options.export_path) {
    absl::Status exported = ExportToFile(session, *options.export_path, *report);
    if (!exported.ok()) return exported;
  }
  std::vector<std::string> errors;
  if (options.purge) errors = Purge(session, *report);
  session.Print(*report);
  for (const std::string& error : errors) session.Fail(error);
  return absl::OkStatus();
}

}  // namespace kmirror::cli
