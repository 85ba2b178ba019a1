// What takes more than one admin request: a repeat, the waits after a change, and a drain. Each
// function blocks, and goes on through another broker when one dies.
#ifndef KMIRROR_ADAPTERS_CLIENT_OPERATIONS_H_
#define KMIRROR_ADAPTERS_CLIENT_OPERATIONS_H_

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "kmirror/adapters/client/admin_client.h"
#include "kmirror/wire/admin.h"

namespace kmirror::client {

struct Clock {
  std::function<absl::Time()> now = absl::Now;
  std::function<void(absl::Duration)> sleep = absl::SleepFor;
};

struct Deadline {
  absl::Time time;
  Clock clock;
};

// Whether the same request may succeed later.
bool IsTransient(const absl::Status& error);

// AdminClient::Call() for any request but a drain, repeated until the deadline while this cluster
// fails for a reason that may pass. A source that cannot be used is reported at once. It sets
// `timeout_ms`, and makes at least one attempt. A create or a delete whose answer was lost
// succeeds.
template <typename Request>
absl::StatusOr<typename Request::Response> CallUntil(AdminClient& client, Request request,
                                                     const Deadline& deadline);

// The error of any mirror becomes the status.
absl::StatusOr<wire::DescribeClusterMirrorsResponse> Describe(
    AdminClient& client, const wire::DescribeClusterMirrorsRequest& request);
// The same by CallUntil().
absl::StatusOr<wire::DescribeClusterMirrorsResponse> DescribeUntil(
    AdminClient& client, const wire::DescribeClusterMirrorsRequest& request,
    const Deadline& deadline);

// How the topics stood when a wait ended.
struct Awaited {
  wire::DescribedMirror mirror;
  // The host's.
  std::vector<std::string> warnings;
  // The partitions that had not got there, such as "orders-0". None means success.
  std::vector<std::string> pending;
};

// Told how many partitions have got there, and how many there are.
using WaitProgress = std::function<void(size_t done, size_t total)>;

// Takes the `topics` of a stop's response, and passes over those with an error. Once none is
// pending, clients can write, and each partition's `stop` is final. A topic that does not exist
// here has no partition to wait for.
absl::StatusOr<Awaited> AwaitWritable(AdminClient& client, const std::string& mirror,
                                      const std::vector<wire::MirrorTopicResult>& topics,
                                      const Deadline& deadline,
                                      const WaitProgress& progress = nullptr);

// The same after a start, until each partition's `cut` is final. It ends early when all that are
// pending have failed for good, or have been held up for ten seconds: a replica that is down may
// hold a partition up for days. A topic that does not exist here yet is pending under its own name.
absl::StatusOr<Awaited> AwaitAligned(AdminClient& client, const std::string& mirror,
                                     const std::vector<wire::MirrorTopicResult>& topics,
                                     const Deadline& deadline,
                                     const WaitProgress& progress = nullptr);

// The same after a pause and after a resume, for at most ten seconds: a partition obeys only once
// it has aligned and has a leader. One that is FAILED is not waited for.
absl::StatusOr<Awaited> AwaitPaused(AdminClient& client, const std::string& mirror,
                                    const std::vector<wire::MirrorTopicResult>& topics,
                                    const Deadline& deadline,
                                    const WaitProgress& progress = nullptr);
absl::StatusOr<Awaited> AwaitResumed(AdminClient& client, const std::string& mirror,
                                     const std::vector<wire::MirrorTopicResult>& topics,
                                     const Deadline& deadline,
                                     const WaitProgress& progress = nullptr);

// It is FAILED, and does not try again before an operator recovers it.
bool NeedsRecovery(const wire::DescribedPartition& partition);

// Told what held the last attempt up.
using DrainProgress = std::function<void(const std::vector<wire::DrainObstacle>&)>;

// Repeats the request, whose `wait_ms` and `timeout_ms` it sets, until the stop is stored, a topic
// has an error, or no attempt fits before the deadline. Gives the last response; if that says
// `stopped`, go on with AwaitWritable(). After an error that IsTransient(), the stop may be stored.
absl::StatusOr<wire::DrainMirrorTopicsResponse> Drain(AdminClient& client,
                                                      wire::DrainMirrorTopicsRequest request,
                                                      const Deadline& deadline,
                                                      const DrainProgress& progress = nullptr);

}  // namespace kmirror::client

#endif  // KMIRROR_ADAPTERS_CLIENT_OPERATIONS_H_
