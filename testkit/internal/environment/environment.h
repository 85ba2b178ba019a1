// What every part of a world shares: time, chance, faults, coverage and the trace.
#ifndef KMIRROR_TESTKIT_INTERNAL_ENVIRONMENT_ENVIRONMENT_H_
#define KMIRROR_TESTKIT_INTERNAL_ENVIRONMENT_ENVIRONMENT_H_

#include <cstdint>
#include <iomanip>
#include <ostream>

#include "absl/strings/string_view.h"
#include "kmirror/testkit/internal/environment/coverage.h"
#include "kmirror/testkit/internal/environment/random.h"
#include "kmirror/testkit/internal/environment/scheduler.h"

namespace kmirror::testkit::model {

// A call that gets no answer fails after this long.
inline constexpr Micros kCallTimeout = kSecond;
// Each append on a HostKind::kAppendOnly.
inline constexpr Micros kSlowAppend = 250 * kMillisecond;

// The faults that strike single calls and messages. Each number is a probability. A scripted world
// has none.
struct Faults {
  // A message takes up to this much longer than a millisecond.
  Micros jitter = 0;
  // A message, or a host's work, takes up to two seconds.
  double late = 0;
  // A request to a source, or its reply, is lost.
  double lost = 0;
  // A write to the cluster's metadata arrives a second time.
  double repeated = 0;
  // A byte of a fetched batch is changed.
  double corrupt = 0;
  double throttled = 0;
  // A host refuses a call as retriable, or fails it for good.
  double refused = 0;
  double broken = 0;
  double outcome_unknown = 0;
  // The broker crashes just before or after a mutation.
  double crash = 0;
  // A transaction's marker takes up to 300 ms, or arrives a second time.
  double marker_late = 0;
  double marker_repeated = 0;
  // A log store answers inline.
  bool inline_calls = false;
  // As in Kafka, what every replica holds may still be in memory only.
  bool lazy_flush = false;
};

class Environment {
 public:
  explicit Environment(uint64_t seed) : random_(seed) {}

  Scheduler& scheduler() { return scheduler_; }
  Micros now() const { return scheduler_.now(); }
  Random& random() { return random_; }
  Faults& faults() { return faults_; }
  Coverage& coverage() { return coverage_; }
  void Count(Probe probe) { coverage_.Count(probe); }

  // How long the next message takes.
  Micros Latency() {
    if (random_.Chance(faults_.late)) return random_.Between(20 * kMillisecond, 2 * kSecond);
    return kMillisecond + (faults_.jitter > 0 ? random_.Between<Micros>(0, faults_.jitter) : 0);
  }

  // Sends a task that no process owns: it runs even if its sender has crashed.
  void Send(Task task) { scheduler_.After(Latency(), nullptr, std::move(task)); }

  // Tracing never changes what happens.
  void TraceTo(std::ostream* out) { trace_ = out; }
  bool tracing() const { return trace_ != nullptr; }

  template <typename... Parts>
  void Trace(const Parts&... parts) {
    if (trace_ != nullptr) [[unlikely]] {
      (BeginLine() << ... << parts) << '\n';
    }
  }

 private:
  std::ostream& BeginLine() {
    return *trace_ << std::setw(4) << now() / kSecond << '.' << std::setfill('0') << std::setw(6)
                   << now() % kSecond << std::setfill(' ') << "  ";
  }

  Scheduler scheduler_;
  Random random_;
  Faults faults_;
  Coverage coverage_;
  std::ostream* trace_ = nullptr;
};

// Aborts unless a story keeps to what the test kit's headers ask of it.
void Require(bool condition, absl::string_view what);

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_ENVIRONMENT_ENVIRONMENT_H_
