// The waits on a mirror.
#ifndef KMIRROR_TESTKIT_LOOPBACK_INTERNAL_PROGRESS_H_
#define KMIRROR_TESTKIT_LOOPBACK_INTERNAL_PROGRESS_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "kmirror/status.h"
#include "kmirror/testkit/loopback/internal/logs.h"
#include "kmirror/testkit/loopback/internal/site.h"

namespace kmirror::testkit::model {

// For one call. Its time-out runs from its construction.
class Progress {
 public:
  Progress(Site& source, Site& destination, std::string mirror);

  absl::Status AwaitCaughtUp();
  absl::Status AwaitState(const TopicPartition& partition, state::PartitionState state);

 private:
  // What is still missing; empty if nothing is. An error ends the wait.
  using Holdup = absl::StatusOr<std::string>;

  // The destination at one moment.
  struct View {
    MirrorStatus status;
    // Those of the mirror's topics that are not stopped.
    std::vector<std::string> running;

    const PartitionStatus* Find(const TopicPartition& partition) const;
  };

  absl::Status Until(absl::FunctionRef<Holdup(const View&)> look);
  absl::StatusOr<View> Look();

  absl::Status AwaitSync(bool of_groups);
  Holdup MissingRecords(const View& view, const LogDescriptions& wanted);

  Site& source_;
  Site& destination_;
  const std::string mirror_;
  const absl::Time deadline_;
};

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_LOOPBACK_INTERNAL_PROGRESS_H_
