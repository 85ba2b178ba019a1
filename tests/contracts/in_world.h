// The base of a harness whose host runs under the test kit's virtual time.
#ifndef KMIRROR_TESTS_CONTRACTS_IN_WORLD_H_
#define KMIRROR_TESTS_CONTRACTS_IN_WORLD_H_

#include "gtest/gtest.h"
#include "kmirror/testkit/world.h"

namespace kmirror::testkit {

template <typename Kind>
class InWorld : public Kind {
 public:
  void Run(absl::Duration time) override { world_.RunFor(time); }

 protected:
  void RunUntil(absl::FunctionRef<bool()> condition) { ASSERT_TRUE(world_.RunUntil(condition)); }

  World world_;
};

}  // namespace kmirror::testkit

#endif  // KMIRROR_TESTS_CONTRACTS_IN_WORLD_H_
