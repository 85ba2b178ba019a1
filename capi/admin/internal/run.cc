#include "kmirror/capi/admin/internal/run.h"

#include <ostream>
#include <sstream>
#include <string>
#include <utility>

#include "kmirror/capi/internal/values.h"
#include "kmirror/cli/actions/perform.h"

namespace kmirror::capi {
namespace {

// Refuses every request from the first that the caller, or the engine's end, has cancelled.
class Interruptible final : public client::AdminClient {
 public:
  Interruptible(client::AdminClient& client, bool (*cancelled)(void*), void* context)
      : client_(client), cancelled_(cancelled), context_(context) {}

  absl::StatusOr<wire::AdminCarrier> Exchange(wire::AdminCarrier request,
                                              absl::Duration extra_wait) override {
    if (interruption_.ok() && cancelled_ != nullptr && cancelled_(context_)) {
      interruption_ = absl::CancelledError("the action was cancelled");
    }
    if (!interruption_.ok()) return interruption_;
    absl::StatusOr<wire::AdminCarrier> reply = client_.Exchange(std::move(request), extra_wait);
    if (absl::IsCancelled(reply.status())) interruption_ = reply.status();
    return reply;
  }
  void UseAnotherBroker() override { client_.UseAnotherBroker(); }

  const absl::Status& interruption() const { return interruption_; }

 private:
  client::AdminClient& client_;
  bool (*const cancelled_)(void*);
  void* const context_;
  absl::Status interruption_;
};

// An export may not fit in memory, so each record is passed on as soon as it is flushed.
class RecordBuffer final : public std::stringbuf {
 public:
  explicit RecordBuffer(const kmirror_admin_listener& listener) : listener_(listener) {}

 private:
  int sync() override {
    const std::string line = str();
    str("");
    return line.empty() || listener_.record(listener_.context, ToC(line)) ? 0 : -1;
  }

  const kmirror_admin_listener& listener_;
};

kmirror_severity SeverityOf(cli::Notice notice) {
  if (notice == cli::Notice::kProgress) return KMIRROR_SEVERITY_INFO;
  return notice == cli::Notice::kWarning ? KMIRROR_SEVERITY_WARNING : KMIRROR_SEVERITY_ERROR;
}

// To a host's calls, "fenced", "conflict" and "corrupt" mean what they do not mean here.
absl::StatusCode KindForCaller(absl::StatusCode kind) {
  switch (kind) {
    case absl::StatusCode::kAborted:
      return absl::StatusCode::kUnavailable;
    case absl::StatusCode::kCancelled:
      return absl::StatusCode::kDeadlineExceeded;
    case absl::StatusCode::kFailedPrecondition:
    case absl::StatusCode::kDataLoss:
      return absl::StatusCode::kUnknown;
    default:
      return kind;
  }
}

}  // namespace

absl::Status RunForListener(const cli::Options& options, client::AdminClient& client,
                            const kmirror_admin_listener& listener) {
  const bool streams = options.export_path == cli::kStandardOutput;
  if (streams && listener.record == nullptr) {
    return absl::InvalidArgumentError("--export - needs kmirror_admin_listener.record");
  }
  std::stringbuf report;
  RecordBuffer records(listener);
  std::ostream out(streams ? &records : &report);
  out << std::unitbuf;
  absl::Status first_failure;
  const auto tell = [&](cli::Notice notice, absl::string_view line) {
    if (notice == cli::Notice::kError) first_failure.Update(absl::UnknownError(line));
    if (listener.log != nullptr) listener.log(listener.context, SeverityOf(notice), ToC(line));
  };
  const cli::Environment environment{.out = {out}, .listener = tell};

  // These undo their own steps when they fail, which takes requests.
  const bool claims_source =
      options.action == cli::Action::kSwitchover || options.action == cli::Action::kSynchronous;
  Interruptible cluster(client, claims_source ? nullptr : listener.cancelled, listener.context);
  absl::Status result = cli::Perform(options, cluster, environment).status();

  if (const std::string json = std::move(report).str(); !json.empty() && listener.report) {
    listener.report(listener.context, ToC(json));
  }
  // An action passes over a failed look at its progress, but that is no success here.
  result.Update(cluster.interruption());
  if (result.ok()) return first_failure;
  environment.Tell(cli::Notice::kError, result.message());
  const absl::Status& cause = cluster.interruption().ok() ? result : cluster.interruption();
  return {KindForCaller(cause.code()), result.message()};
}

}  // namespace kmirror::capi
