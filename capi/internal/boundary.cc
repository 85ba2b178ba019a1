#include "kmirror/capi/internal/boundary.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <exception>

#include "absl/strings/str_cat.h"
#include "kmirror/capi/internal/tokens.h"
#include "kmirror/version.h"

namespace kmirror::capi {
namespace {

using absl::StatusCode;

// By kmirror_code. host.h gives these kinds their meaning.
constexpr std::array kKinds = {
    StatusCode::kOk,
    StatusCode::kUnavailable,
    StatusCode::kAborted,
    StatusCode::kFailedPrecondition,
    StatusCode::kDeadlineExceeded,
    StatusCode::kUnimplemented,
    StatusCode::kDataLoss,
    StatusCode::kNotFound,
    StatusCode::kInvalidArgument,
    StatusCode::kUnknown,
};
static_assert(kKinds.size() == KMIRROR_FAILED + 1);

// No struct will grow this far, so a larger size was never set.
constexpr size_t kStructBytesMax = 4096;

void SetLastError(absl::string_view message) {
  char* const text = TheShared().last_error();
  text[message.copy(text, kLastErrorBytes - 1)] = '\0';
}

}  // namespace

absl::Status ToStatus(kmirror_code code, absl::string_view message) {
  if (code < KMIRROR_OK || code > KMIRROR_FAILED) code = KMIRROR_FAILED;
  return {kKinds[code], message};
}

kmirror_code ToCode(const absl::Status& status) {
  if (absl::IsAlreadyExists(status)) return KMIRROR_CONFLICT;
  const auto* found = std::ranges::find(kKinds, status.code());
  return found == kKinds.end() ? KMIRROR_FAILED : static_cast<kmirror_code>(found - kKinds.begin());
}

absl::Status Catch(absl::FunctionRef<absl::Status()> body) {
  try {
    return body();
  } catch (const std::exception& exception) {
    return absl::UnknownError(exception.what());
  }
}

kmirror_code Guard(absl::FunctionRef<absl::Status()> body) noexcept {
  try {
    const absl::Status status = Catch(body);
    if (!status.ok()) SetLastError(status.message());
    return ToCode(status);
  } catch (...) {
    SetLastError("out of memory, or an unknown exception");
    return KMIRROR_FAILED;
  }
}

bool Input::Require(bool condition, absl::string_view mistake) {
  if (!condition) status_.Update(absl::InvalidArgumentError(mistake));
  return condition;
}

void Input::CopySized(const void* given, absl::string_view name, size_t size_min, void* copy,
                      size_t copy_size) {
  if (given == nullptr) {
    Require(false, absl::StrCat(name, " is null"));
    return;
  }
  const size_t size = *static_cast<const size_t*>(given);
  if (size < size_min || size > kStructBytesMax || size % alignof(size_t) != 0) {
    Require(false, absl::StrCat(name, ".size is ", size, ": set it to the struct's sizeof"));
    return;
  }
  const char* bytes = static_cast<const char*>(given);
  const size_t known = std::min(size, copy_size);
  if (std::any_of(bytes + known, bytes + size, [](char byte) { return byte != 0; })) {
    status_.Update(absl::UnimplementedError(
        absl::StrCat(name, " sets a member that this version of kmirror does not know")));
    return;
  }
  std::memcpy(copy, given, known);
}

kmirror_code Checked(absl::FunctionRef<absl::Status(Input&)> body) noexcept {
  return Guard([&] {
    Input in;
    const absl::Status status = body(in);
    return in.status().ok() ? status : in.status();
  });
}

bool Given(Input& in, const void* pointer, absl::string_view name) {
  if (pointer == nullptr) in.Require(false, absl::StrCat(name, " is null"));
  return in.status().ok();
}

}  // namespace kmirror::capi

const char* kmirror_version() { return KMIRROR_VERSION; }

const char* kmirror_last_error() { return kmirror::capi::TheShared().last_error(); }

kmirror_slice kmirror_text(const char* text) {
  return {text, text == nullptr ? 0 : std::strlen(text)};
}
