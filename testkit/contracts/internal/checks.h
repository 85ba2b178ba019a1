// Each check is a GoogleTest test, and also a function that runs without GoogleTest's main(), flags
// or output, for a host in another language.
#ifndef KMIRROR_TESTKIT_CONTRACTS_INTERNAL_CHECKS_H_
#define KMIRROR_TESTKIT_CONTRACTS_INTERNAL_CHECKS_H_

#include <cstddef>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "gtest/gtest-spi.h"
#include "gtest/gtest.h"

namespace kmirror::testkit::internal {

// `Subject` is the class through which a suite calls its host.
template <typename Subject>
struct Check {
  const char* name;
  void (*body)(Subject&);
};

template <typename Subject>
std::vector<Check<Subject>>& ChecksOf() {
  static auto* const checks = new std::vector<Check<Subject>>;
  return *checks;
}

template <typename Subject>
bool AddCheck(Check<Subject> check) {
  ChecksOf<Subject>().push_back(check);
  return true;
}

// While it lives, this thread's failures go to `report`, and not to GoogleTest.
class FailureWatch final : private testing::ScopedFakeTestPartResultReporter {
 public:
  explicit FailureWatch(std::function<void(const std::string&)> report)
      : ScopedFakeTestPartResultReporter(INTERCEPT_ONLY_CURRENT_THREAD, nullptr),
        report_(std::move(report)) {}

 private:
  void ReportTestPartResult(const testing::TestPartResult& result) override {
    if (!result.failed()) return;
    absl::string_view file = result.file_name() != nullptr ? result.file_name() : "";
    // A header's path begins with the build's folders.
    constexpr absl::string_view kRoot = "/kmirror/";
    if (const size_t root = file.rfind(kRoot); root != absl::string_view::npos) {
      file.remove_prefix(root + kRoot.size());
    }
    report_(absl::StrCat(file, ":", result.line_number(), ": ", result.summary()));
  }

  const std::function<void(const std::string&)> report_;
};

}  // namespace kmirror::testkit::internal

// The function `name` is to follow. `subject` is the fixture's.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define KMIRROR_INTERNAL_CHECK(suite, Subject, name, subject)         \
  void name(Subject&);                                                \
  [[maybe_unused]] const bool k##name##IsListed =                     \
      ::kmirror::testkit::internal::AddCheck<Subject>({#name, name}); \
  TEST_P(suite, name) { name(subject); }
// NOLINTEND(bugprone-macro-parentheses)

#endif  // KMIRROR_TESTKIT_CONTRACTS_INTERNAL_CHECKS_H_
