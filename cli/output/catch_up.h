// How fast a mirror copies, and when it will have caught up.
#ifndef KMIRROR_CLI_OUTPUT_CATCH_UP_H_
#define KMIRROR_CLI_OUTPUT_CATCH_UP_H_

#include <cstdint>
#include <deque>
#include <optional>

#include "absl/time/time.h"
#include "kmirror/wire/admin.h"

namespace kmirror::cli {

// What is not known is unset.
struct CatchUp {
  std::optional<double> offsets_per_second;
  std::optional<double> bytes_per_second;
  // Until the lag is 0, at the speed at which it has been shrinking. Infinite if it has not.
  std::optional<absl::Duration> time_left;

  // Of two partitions together: known if it is known of both.
  friend CatchUp operator+(const CatchUp& a, const CatchUp& b);
};

// Follows one partition through repeated describes, and looks back over the last 30 seconds of
// them, or else to the one before.
class CatchUpMeter {
 public:
  CatchUp Add(absl::Time now, const wire::DescribedPartition& partition);

 private:
  struct Sample {
    absl::Time time;
    Offset destination;
    int64_t bytes;
    int64_t lag;
  };

  std::deque<Sample> samples_;
};

}  // namespace kmirror::cli

#endif  // KMIRROR_CLI_OUTPUT_CATCH_UP_H_
