// How a function of the C API answers later.
#ifndef KMIRROR_CAPI_INTERNAL_REPLY_H_
#define KMIRROR_CAPI_INTERNAL_REPLY_H_

#include <utility>

#include "absl/functional/function_ref.h"
#include "kmirror/capi/internal/boundary.h"
#include "kmirror/capi/kmirror.h"

namespace kmirror::capi {

// A C caller's callback, which is called exactly once: the caller frees its context there.
template <typename... Values>
class Reply {
 public:
  using Function = void (*)(void*, kmirror_code, Values...);

  Reply(Function function, void* context) : function_(function), context_(context) {}
  Reply(Reply&& other) noexcept
      : function_(std::exchange(other.function_, nullptr)), context_(other.context_) {}

  ~Reply() {
    if (function_ != nullptr) function_(context_, KMIRROR_OUTCOME_UNKNOWN, Values{}...);
  }

  void Send(kmirror_code code, Values... values) {
    std::exchange(function_, nullptr)(context_, code, values...);
  }

 private:
  Function function_;
  void* context_;
};

// Once there is a Reply, it is what tells the caller of a failure.
inline void Submit(absl::FunctionRef<void()> post) {
  Guard([&] {
    post();
    return absl::OkStatus();
  });
}

}  // namespace kmirror::capi

#endif  // KMIRROR_CAPI_INTERNAL_REPLY_H_
