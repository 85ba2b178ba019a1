// Shows that a suite finds a defect, by running this program again on a host that has it.
#ifndef KMIRROR_TESTS_CONTRACTS_DEFECTS_H_
#define KMIRROR_TESTS_CONTRACTS_DEFECTS_H_

#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"

namespace kmirror::testkit {

// Empty, except in the runs that CheckFails() starts.
inline std::string Defect() {
  const char* const defect = std::getenv("DEFECT");
  return defect == nullptr ? "" : defect;
}

// Whether the check, given as INSTANCE/SUITE.NAME, fails on a host with the defect.
inline testing::AssertionResult CheckFails(const std::string& defect, const std::string& check) {
  // An empty environment keeps the run from reporting to Bazel.
  const std::string command = absl::StrCat("env -i DEFECT=", defect, " '",
                                           std::filesystem::read_symlink("/proc/self/exe").string(),
                                           "' '--gtest_filter=", check, "/*'");
  // NOLINTNEXTLINE(bugprone-command-processor): the command is this test's own.
  FILE* const run = popen(command.c_str(), "r");
  if (run == nullptr) return testing::AssertionFailure() << "cannot run " << command;
  std::string output;
  for (int byte = 0; (byte = std::fgetc(run)) != EOF;) output.push_back(static_cast<char>(byte));
  const bool failed = pclose(run) != 0;
  if (failed && absl::StrContains(output, "[  FAILED  ] " + check + "/")) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << output;
}

}  // namespace kmirror::testkit

#endif  // KMIRROR_TESTS_CONTRACTS_DEFECTS_H_
