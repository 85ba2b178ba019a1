// Collects the answers to a call that goes to several brokers.
#ifndef KMIRROR_TESTKIT_INTERNAL_HOST_GATHER_H_
#define KMIRROR_TESTKIT_INTERNAL_HOST_GATHER_H_

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "kmirror/testkit/internal/host/call_faults.h"

namespace kmirror::testkit::model {

template <typename T>
class Gather {
 public:
  // `done` runs on `lane`, once every slot is set or the call has timed out. A slot that is not
  // set by then holds `no_answer`.
  static std::shared_ptr<Gather> Begin(Environment& env, Lane* lane, size_t slots,
                                       const absl::Status& no_answer, BatchCallback<T> done,
                                       Micros timeout = kCallTimeout) {
    auto gather = std::make_shared<Gather>(env, lane, slots, no_answer, std::move(done));
    env.scheduler().After(slots == 0 ? 0 : timeout, lane, [gather] { gather->Finish(); });
    return gather;
  }

  Gather(Environment& env, Lane* lane, size_t slots, const absl::Status& no_answer,
         BatchCallback<T> done)
      : env_(env),
        lane_(lane),
        missing_(slots),
        results_(slots, no_answer),
        done_(std::move(done)) {}

  bool finished() const { return done_ == nullptr; }

  // At most once for each slot.
  void Set(size_t slot, Result<T> result) {
    if (finished()) return;
    results_[slot] = std::move(result);
    if (--missing_ == 0) Finish();
  }

 private:
  void Finish() {
    if (finished()) return;
    Reply<Result<std::vector<Result<T>>>>(env_, lane_, std::exchange(done_, nullptr),
                                          std::move(results_));
  }

  Environment& env_;
  Lane* lane_;
  size_t missing_;
  std::vector<Result<T>> results_;
  BatchCallback<T> done_;
};

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_HOST_GATHER_H_
