// What every function of the C API does at its edge: it checks input, and reports failure by code.
#ifndef KMIRROR_CAPI_INTERNAL_BOUNDARY_H_
#define KMIRROR_CAPI_INTERNAL_BOUNDARY_H_

#include <cstddef>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "absl/types/span.h"
#include "kmirror/capi/kmirror.h"

namespace kmirror::capi {

// An unknown code is KMIRROR_FAILED.
absl::Status ToStatus(kmirror_code code, absl::string_view message);
kmirror_code ToCode(const absl::Status& status);

// Runs `body`, and turns what it throws into an error.
absl::Status Catch(absl::FunctionRef<absl::Status()> body);

// Runs the body of a C function, and leaves its error for kmirror_last_error().
kmirror_code Guard(absl::FunctionRef<absl::Status()> body) noexcept;

// Reads what a C caller has passed. It notes the first mistake, and gives empty values for those.
class Input {
 public:
  // A larger size or count is surely a mistake, such as a negative number.
  static constexpr size_t kBytesMax = size_t{1} << 31;

  const absl::Status& status() const { return status_; }

  // Returns `condition`.
  bool Require(bool condition, absl::string_view mistake);

  template <typename T>
  absl::Span<const T> Array(const T* items, size_t count) {
    const bool usable = Require(items != nullptr || count == 0, "a pointer to items is null") &&
                        Require(count <= kBytesMax / sizeof(T), "a size is over 2 GiB");
    return usable ? absl::MakeConstSpan(items, count) : absl::Span<const T>();
  }

  absl::string_view View(kmirror_slice slice) {
    const absl::Span<const char> bytes = Array(slice.data, slice.size);
    return bytes.empty() ? "" : absl::string_view(bytes.data(), bytes.size());
  }
  std::string Text(kmirror_slice slice) { return std::string(View(slice)); }

  // A copy of a struct that begins with its size, which must be at least `size_min`. Such a struct
  // never ends in padding: a member that was added there would hold an older program's garbage.
  template <typename T>
  T Sized(const T* given, absl::string_view name, size_t size_min) {
    T copy = {};
    CopySized(given, name, size_min, &copy, sizeof(T));
    return copy;
  }

 private:
  void CopySized(const void* given, absl::string_view name, size_t size_min, void* copy,
                 size_t copy_size);

  absl::Status status_;
};

// Guard() for a body that reads input. A mistake in that is what it gives, whatever `body` returns.
kmirror_code Checked(absl::FunctionRef<absl::Status(Input&)> body) noexcept;

// Whether `pointer` is set, and nothing else has been wrong so far.
bool Given(Input& in, const void* pointer, absl::string_view name);

}  // namespace kmirror::capi

#endif  // KMIRROR_CAPI_INTERNAL_BOUNDARY_H_
