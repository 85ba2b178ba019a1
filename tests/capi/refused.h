#ifndef KMIRROR_TESTS_CAPI_REFUSED_H_
#define KMIRROR_TESTS_CAPI_REFUSED_H_

#include "absl/strings/match.h"
#include "gtest/gtest.h"
#include "kmirror/capi/kmirror.h"

namespace kmirror::capi {

// Whether a call has given `code`, with a message that names `cause`.
inline testing::AssertionResult Refused(kmirror_code actual, kmirror_code code, const char* cause) {
  if (actual == code && absl::StrContains(kmirror_last_error(), cause)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "code " << actual << ": " << kmirror_last_error();
}

inline testing::AssertionResult Invalid(kmirror_code actual, const char* cause) {
  return Refused(actual, KMIRROR_INVALID, cause);
}

}  // namespace kmirror::capi

#endif  // KMIRROR_TESTS_CAPI_REFUSED_H_
