// Seeded choices. The standard distributions differ between libraries, and a seed must not.
#ifndef KMIRROR_TESTKIT_INTERNAL_ENVIRONMENT_RANDOM_H_
#define KMIRROR_TESTKIT_INTERNAL_ENVIRONMENT_RANDOM_H_

#include <cstddef>
#include <cstdint>

namespace kmirror::testkit::model {

// SplitMix64. Draw at most once in an expression: C++ leaves the order of operands open.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t Bits() {
    state_ += 0x9e3779b97f4a7c15;
    uint64_t bits = (state_ ^ (state_ >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  // Both ends included.
  template <typename Int>
  Int Between(Int low, Int high) {
    return low + static_cast<Int>(Bits() % static_cast<uint64_t>(high - low + 1));
  }

  bool Chance(double probability) {
    return probability > 0 && static_cast<double>(Bits() >> 11) * 0x1p-53 < probability;
  }

  template <typename Items>
  auto& Among(Items& items) {
    return items[Between<size_t>(0, items.size() - 1)];
  }

 private:
  uint64_t state_;
};

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_ENVIRONMENT_RANDOM_H_
