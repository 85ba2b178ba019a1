// The calls that hosts have yet to answer.
//
// A token is a number in one table of the whole process, not a pointer. So it may outlive its
// engine, and using it twice is an error that can be told.
#ifndef KMIRROR_CAPI_INTERNAL_TOKENS_H_
#define KMIRROR_CAPI_INTERNAL_TOKENS_H_

#include <atomic>
#include <cstddef>
#include <cstring>
#include <memory>
#include <typeinfo>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "kmirror/capi/kmirror.h"
#include "kmirror/host.h"

namespace kmirror::capi {

class PendingCall {
 public:
  virtual ~PendingCall() = default;
  virtual void Fail(absl::Status error) = 0;
};

template <typename T>
class PendingCallFor final : public PendingCall {
 public:
  explicit PendingCallFor(Callback<T> done) : done_(std::move(done)) {}

  void Fail(absl::Status error) override { Finish(std::move(error)); }
  void Finish(Result<T> result) { std::move(done_)(std::move(result)); }

 private:
  Callback<T> done_;
};

// Null unless the call is answered with a T. It goes by the type's name, since the call may have
// been made in another shared library, where dynamic_cast need not recognise it.
template <typename T>
PendingCallFor<T>* CallFor(PendingCall& call) {
  const bool same = std::strcmp(typeid(call).name(), typeid(PendingCallFor<T>).name()) == 0;
  return same ? static_cast<PendingCallFor<T>*>(&call) : nullptr;
}

// What must exist once in a process. libkmirror_testkit.so has its own copy of the C API's code,
// and so replaces its `Shared` with that of libkmirror.so as it loads.
struct Shared {
  // Nothing else here may be used by another release.
  const char* version;
  kmirror_token (*add_call)(std::unique_ptr<PendingCall> call);
  std::unique_ptr<PendingCall> (*take_call)(kmirror_token token);
  char* (*last_error)();
};
Shared& TheShared();

// Of a fixed size, so that running out of memory can be reported too.
inline constexpr size_t kLastErrorBytes = 1024;

// Both are safe from any thread. Take() gives null for a token that is not pending.
kmirror_token Register(std::unique_ptr<PendingCall> call);
std::unique_ptr<PendingCall> Take(kmirror_token token);

template <typename T>
kmirror_token TokenFor(Callback<T> done) {
  return Register(std::make_unique<PendingCallFor<T>>(std::move(done)));
}

// One callback for each item of a batch. The last to be called completes `done`.
template <typename T>
std::vector<Callback<T>> Split(size_t count, BatchCallback<T> done) {
  struct Gathered {
    std::vector<Result<T>> results;
    std::atomic<size_t> missing;
    BatchCallback<T> done;
  };
  if (count == 0) {
    std::move(done)(std::vector<Result<T>>());
    return {};
  }
  const auto gathered = std::make_shared<Gathered>();
  gathered->results.resize(count);
  gathered->missing = count;
  gathered->done = std::move(done);
  std::vector<Callback<T>> parts;
  parts.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    parts.emplace_back([gathered, i](Result<T> result) {
      gathered->results[i] = std::move(result);
      if (--gathered->missing == 0) std::move(gathered->done)(std::move(gathered->results));
    });
  }
  return parts;
}

inline absl::Status NoSuchFunction() { return UnsupportedError("this host lacks that function"); }

// Calls `function(context, arguments..., token)`, if the host has that function.
template <typename T, typename Function, typename... Arguments>
void Ask(Callback<T> done, Function* function, void* context, Arguments... arguments) {
  if (function == nullptr) return std::move(done)(NoSuchFunction());
  function(context, arguments..., TokenFor<T>(std::move(done)));
}

// The same for a function that takes an array, and gives each item its token.
template <typename T, typename Item>
void AskEach(BatchCallback<T> done, void (*function)(void*, const Item*, size_t), void* context,
             std::vector<Item> items) {
  if (function == nullptr) return std::move(done)(NoSuchFunction());
  std::vector<Callback<T>> parts = Split<T>(items.size(), std::move(done));
  for (size_t i = 0; i < items.size(); ++i) items[i].token = TokenFor<T>(std::move(parts[i]));
  if (!items.empty()) function(context, items.data(), items.size());
}

}  // namespace kmirror::capi

// Only libkmirror.so has this. It is for libkmirror_testkit.so, and no part of the API.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" const kmirror::capi::Shared* kmirror_private_shared();

#endif  // KMIRROR_CAPI_INTERNAL_TOKENS_H_
