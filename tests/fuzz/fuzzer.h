// The parts of the fuzzers, and what they share. BUILD.bazel groups them into the programs that
// `./dev fuzz` runs under libFuzzer, and seeds_test.cc runs each briefly without it.
#ifndef KMIRROR_TESTS_FUZZ_FUZZER_H_
#define KMIRROR_TESTS_FUZZ_FUZZER_H_

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/cord.h"
#include "absl/strings/string_view.h"

// Ends the process, which is how libFuzzer learns of a finding.
#define REQUIRE(...) \
  ((__VA_ARGS__) ? void() : ::kmirror::fuzz::Violated(#__VA_ARGS__, __FILE__, __LINE__))

namespace kmirror::fuzz {

struct Fuzzer {
  // Inputs that `check` accepts.
  std::vector<std::string> (*seeds)();
  // Parses `input`, and requires the parser's promises of the result. Returns whether it parsed.
  bool (*check)(absl::string_view input);
};

// Record batches in every format, their records, the codecs, control records and preserved tails.
Fuzzer Batches();
// The batches of other brokers that a copy rewrites.
Fuzzer RestoredBatches();

// Frames, and every request and response in every version.
Fuzzer Messages();
// What is made of a source's lookups, handovers, confirmations and quotas.
Fuzzer Answers();
// The ACLs by which a switchover claims a topic.
Fuzzer AclClaims();

// Properties files, settings, patterns, JAAS, key stores and a SASL server's messages.
Fuzzer Settings();
// The single-node broker's settings, addresses, and a topic's settings.
Fuzzer BrokerSettings();
// The tool's command line, and the same request from C.
Fuzzer Arguments();
// A source's names and ACLs under a mirror's prefixes.
Fuzzer Prefixes();

// Each file of a disk store.
Fuzzer Storage();
// The records that every host stores, and a C host's entries of the catalog.
Fuzzer Records();
// The rows of the single-node broker.
Fuzzer Rows();

// The source's logs of transactions and offsets, their snapshots, and the rollback that they give.
Fuzzer Transactions();
// The journal's pieces, snapshots and outlooks.
Fuzzer Journal();

// The names of the APIs that Messages() covers.
std::vector<std::string> FuzzedApis();

[[noreturn]] void Violated(const char* condition, const char* file, int line);

// An input begins with bytes that say what to do with the rest. Zero if there are no more.
uint8_t TakeByte(absl::string_view& input);

// A copy in fragments of `size` bytes, each in an allocation of its own, so that ASan sees a read
// beyond one. Zero makes one fragment.
absl::Cord Fragmented(absl::string_view bytes, size_t size);

// Gives each whole batch the CRC of its bytes, which no mutation would find.
std::string WithRepairedCrcs(absl::string_view batches);

// Whether the status has a message of one line, without control characters.
bool IsPrintable(const absl::Status& error);

}  // namespace kmirror::fuzz

#endif  // KMIRROR_TESTS_FUZZ_FUZZER_H_
