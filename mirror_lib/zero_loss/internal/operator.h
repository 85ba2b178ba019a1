// What a switchover and synchronous mirroring share: requests to both sides, in rounds.
#ifndef KMIRROR_ZERO_LOSS_INTERNAL_OPERATOR_H_
#define KMIRROR_ZERO_LOSS_INTERNAL_OPERATOR_H_

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/strings/string_view.h"
#include "kmirror/wire/internal/admin_messages.h"
#include "kmirror/zero_loss/clusters.h"

namespace kmirror::zero_loss::internal {

// For undoing what has run out of time.
inline constexpr absl::Duration kUndoTime = absl::Seconds(30);

bool IsTransient(const absl::Status& status);
// The same kind of error, with more words.
absl::Status Reworded(const absl::Status& status, absl::string_view before,
                      absl::string_view after = "");
// A transient error that names the first, or OK if there is none.
absl::Status WaitFor(const std::vector<wire::DrainObstacle>& moving);
std::vector<std::string> NamesOf(const std::vector<wire::ClaimedTopic>& topics);

class Operator {
 public:
  Operator(const Clusters& clusters, std::string mirror)
      : clusters_(clusters), mirror_(std::move(mirror)) {}

  // Repeats `round` while its error is transient, for that long.
  absl::Status Persist(absl::Duration time, absl::FunctionRef<absl::Status()> round);
  // Also makes the next pause short again.
  void Announce(const std::string& step);

  // It passes over an answer from a broker that has yet to hear of an earlier step.
  template <typename Request>
  absl::StatusOr<wire::ClaimsResponse> Claim(Request request) {
    request.mirror_name = mirror_;
    return Accept(Ask(clusters_.destination, std::move(request)));
  }
  // Unset until Claim() has succeeded.
  const std::optional<wire::ClaimsResponse>& claims() const { return claims_; }

  // These need claims(). They take and give the destination's names for topics.
  absl::StatusOr<Source*> source();
  absl::StatusOr<wire::GuardTopicsResponse> Guard(wire::GuardTopicsRequest request);
  // The topics that it has closed for this mirror, or that it mirrors itself.
  absl::StatusOr<std::set<std::string>> ReadOnlyOnSource();

  // For the cluster at `clusters.destination`, whoever has claimed it.
  absl::StatusOr<std::vector<std::string>> Force(wire::GuardTopicsRequest request);

  // Each gives a transient error that says what to wait for.
  absl::Status CheckCaughtUp(const std::vector<std::string>& topics);
  absl::Status CheckWritable(const std::vector<std::string>& topics);

 private:
  static constexpr int32_t kAttemptMs = 15'000;

  template <typename Request>
  static absl::StatusOr<typename Request::Response> Ask(const Link& link, Request request) {
    absl::Duration wait;
    if constexpr (requires { request.timeout_ms; }) {
      request.timeout_ms = kAttemptMs;
      if constexpr (requires { request.quiet_ms; }) request.timeout_ms += 2 * request.quiet_ms;
      wait = absl::Milliseconds(request.timeout_ms);
    }
    absl::StatusOr<wire::AdminCarrier> carrier = wire::Pack(request);
    if (carrier.ok()) carrier = link.send(*std::move(carrier), wait);
    if (!carrier.ok()) return carrier.status();
    auto response = wire::UnpackResponse<Request>(*std::move(carrier));
    if (IsTransient(response.status())) link.use_another_broker();
    return response;
  }

  absl::StatusOr<wire::ClaimsResponse> Accept(absl::StatusOr<wire::ClaimsResponse> response);
  absl::StatusOr<wire::DescribedMirror> Describe(const std::vector<std::string>& topics);

  const Clusters& clusters_;
  const std::string mirror_;
  std::optional<wire::ClaimsResponse> claims_;
  std::optional<Source> source_;
  std::string step_;
  absl::Duration pause_;
};

}  // namespace kmirror::zero_loss::internal

#endif  // KMIRROR_ZERO_LOSS_INTERNAL_OPERATOR_H_
