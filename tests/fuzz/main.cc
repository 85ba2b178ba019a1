// libFuzzer's entry points, for the Fuzzer that KMIRROR_FUZZER names.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <string>

#include "absl/strings/str_cat.h"
#include "kmirror/tests/fuzz/fuzzer.h"

// Writes the seeds into the directory that KMIRROR_FUZZ_SEEDS names, before libFuzzer reads it.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* directory = std::getenv("KMIRROR_FUZZ_SEEDS");
  if (directory == nullptr) return 0;
  int number = 0;
  for (const std::string& seed : kmirror::fuzz::KMIRROR_FUZZER().seeds()) {
    std::ofstream file(absl::StrCat(directory, "/seed-", number++), std::ios::binary);
    REQUIRE(file << seed << std::flush);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  kmirror::fuzz::KMIRROR_FUZZER().check({reinterpret_cast<const char*>(data), size});
  return 0;
}
