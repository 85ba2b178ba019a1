#ifndef KMIRROR_TESTKIT_CONTRACTS_HARNESS_H_
#define KMIRROR_TESTKIT_CONTRACTS_HARNESS_H_

// What the contract suites need from any host: a way to call it, and a way to wait for it.
// docs/contracts.md shows how to run them.

#include <functional>
#include <memory>
#include <ostream>

#include "absl/functional/function_ref.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"

namespace kmirror::testkit {

// Each test makes a harness of its own, and calls it on the test's thread. A harness's methods
// return once they have taken effect, and report trouble as a GoogleTest failure.
class Harness {
 public:
  virtual ~Harness() = default;

  // Lets about `time` pass for the host: advance its virtual clock, or run its event loop. The
  // default suits a host that has threads of its own, or that completes every call inline.
  virtual void Run(absl::Duration time) { absl::SleepFor(time); }

  // Runs `call`, which calls the interface under test, where an engine's executor would.
  virtual void Invoke(absl::FunctionRef<void()> call) { call(); }

  // A call or a condition that takes longer than this, in Run()'s time, fails the test.
  virtual absl::Duration patience() const { return absl::Seconds(60); }
};

// The parameter of a suite.
template <typename Kind>
struct HarnessFactory {
  std::function<std::unique_ptr<Kind>()> make;

  friend void PrintTo(const HarnessFactory& /*factory*/, std::ostream* out) { *out << "harness"; }
};

}  // namespace kmirror::testkit

#define KMIRROR_INTERNAL_CONTRACT(suite, name, harness, ...) \
  using ::kmirror::testkit::suite;                           \
  INSTANTIATE_TEST_SUITE_P(                                  \
      name, suite,                                           \
      ::testing::Values(suite::ParamType{[] { return std::make_unique<harness>(__VA_ARGS__); }}))

#endif  // KMIRROR_TESTKIT_CONTRACTS_HARNESS_H_
