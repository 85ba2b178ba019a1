// libFuzzer's entry points, for the parts that KMIRROR_FUZZER_PARTS lists. An input's first byte
// chooses one.
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <string>

#include "absl/strings/str_cat.h"
#include "kmirror/tests/fuzz/fuzzer.h"

namespace kmirror::fuzz {
namespace {

constexpr std::array kParts = {KMIRROR_FUZZER_PARTS};

}  // namespace

// Writes the seeds into the directory that KMIRROR_FUZZ_SEEDS names, before libFuzzer reads it.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* directory = std::getenv("KMIRROR_FUZZ_SEEDS");
  if (directory == nullptr) return 0;
  int number = 0;
  for (size_t part = 0; part < kParts.size(); ++part) {
    for (const std::string& seed : kParts[part]().seeds()) {
      std::ofstream file(absl::StrCat(directory, "/seed-", number++), std::ios::binary);
      REQUIRE(file << static_cast<char>(part) << seed << std::flush);
    }
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  absl::string_view input(reinterpret_cast<const char*>(data), size);
  const Fuzzer part = kParts[TakeByte(input) % kParts.size()]();
  part.check(input);
  return 0;
}

}  // namespace kmirror::fuzz
