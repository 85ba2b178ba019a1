// Runs each fuzzer on its seeds and on a few mutations of them, so that none can rot unseen.
#include <filesystem>
#include <fstream>
#include <iostream>
#include <random>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "absl/strings/escaping.h"
#include "gtest/gtest.h"
#include "kmirror/tests/fuzz/fuzzer.h"
#include "re2/re2.h"

namespace kmirror::fuzz {
namespace {

void RunBriefly(const Fuzzer& fuzzer, int mutations) {
  constexpr int kSeed = 1279;
  // A violation ends the process, so this cannot wait for a failure.
  std::cerr << "seed " << kSeed << "\n";
  std::mt19937 random(kSeed);  // NOLINT(bugprone-random-generator-seed): it must repeat.
  const std::vector<std::string> seeds = fuzzer.seeds();
  for (const std::string& seed : seeds) EXPECT_TRUE(fuzzer.check(seed)) << absl::CHexEscape(seed);

  int accepted = 0;
  for (int i = 0; i < mutations; ++i) {
    std::string input = seeds[random() % seeds.size()];
    input[random() % input.size()] = static_cast<char>(random());
    if (random() % 4 == 0) input.erase(random() % input.size(), random() % 8);
    accepted += fuzzer.check(input) ? 1 : 0;
  }
  // The mutations get past the checksums, and reach the errors too.
  EXPECT_GT(accepted, mutations / 20);
  EXPECT_LT(accepted, mutations - mutations / 20);
}

TEST(Fuzzers, Batches) { RunBriefly(Batches(), 1000); }
TEST(Fuzzers, RestoredBatches) { RunBriefly(RestoredBatches(), 300); }
TEST(Fuzzers, Messages) { RunBriefly(Messages(), 1000); }
TEST(Fuzzers, Answers) { RunBriefly(Answers(), 300); }
TEST(Fuzzers, AclClaims) { RunBriefly(AclClaims(), 300); }
TEST(Fuzzers, Settings) { RunBriefly(Settings(), 300); }
TEST(Fuzzers, BrokerSettings) { RunBriefly(BrokerSettings(), 300); }
TEST(Fuzzers, Arguments) { RunBriefly(Arguments(), 300); }
TEST(Fuzzers, Prefixes) { RunBriefly(Prefixes(), 300); }
TEST(Fuzzers, Storage) { RunBriefly(Storage(), 200); }
TEST(Fuzzers, Records) { RunBriefly(Records(), 300); }
TEST(Fuzzers, Rows) { RunBriefly(Rows(), 300); }
TEST(Fuzzers, Transactions) { RunBriefly(Transactions(), 1000); }
TEST(Fuzzers, Journal) { RunBriefly(Journal(), 300); }

TEST(Fuzzers, EveryDeclaredApiIsListedInMessagesCc) {
  const RE2 declaration(R"(\ninline constexpr Api k(\w+)Api\b)");
  std::set<std::string> declared;
  for (const auto& header : std::filesystem::directory_iterator("wire/internal/protocol")) {
    std::ostringstream stream;
    stream << std::ifstream(header.path()).rdbuf();
    const std::string text = stream.str();
    re2::StringPiece rest(text);
    for (std::string name; RE2::FindAndConsume(&rest, declaration, &name);) declared.insert(name);
  }
  const std::vector<std::string> fuzzed = FuzzedApis();
  EXPECT_EQ(declared, std::set(fuzzed.begin(), fuzzed.end()));
}

}  // namespace
}  // namespace kmirror::fuzz
