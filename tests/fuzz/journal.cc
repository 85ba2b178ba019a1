// An input is a Mode and then the bytes: a journal's batches, a snapshot, or a list of outlooks.
#include <algorithm>
#include <set>
#include <string>
#include <vector>

#include "kmirror/tests/fuzz/fuzzer.h"
#include "kmirror/tests/release/standalone_journal.h"
#include "kmirror/tests/release/stored/journal_2_0.h"
#include "kmirror/wire/record_batch.h"

namespace kmirror::fuzz {
namespace {

using Contents = StandaloneJournal::Contents;
using Known = StandaloneJournal::Known;

enum Mode : char { kPieces, kPiecesAsTheyAre, kSnapshot, kOutlooks, kModes };

// A writer stores no empty entry, so one counts as none.
bool HaveTheSameEntries(Contents a, Contents b) {
  for (Contents* contents : {&a, &b}) std::erase(contents->outlooks, absl::Cord());
  return a.snapshot.value_or(absl::Cord()) == b.snapshot.value_or(absl::Cord()) &&
         a.outlooks == b.outlooks;
}

bool CheckPieces(absl::string_view batches) {
  const Contents contents = StandaloneJournal(batches).Load();
  const Contents in_steps = StandaloneJournal(batches, /*batches_per_read=*/1).Load();
  REQUIRE(HaveTheSameEntries(contents, in_steps) && contents.damaged == in_steps.damaged);
  const absl::Cord log(batches);
  REQUIRE(contents.damaged == (wire::ScanHeaders(log, wire::CrcCheck::kVerify).size() <
                               wire::ScanHeaders(log, wire::CrcCheck::kSkip).size()));

  StandaloneJournal copy;
  for (const absl::Cord& outlooks : contents.outlooks) copy.AppendOutlooks(outlooks);
  copy.Store(contents.snapshot.value_or(absl::Cord()), absl::Cord());
  REQUIRE(HaveTheSameEntries(copy.Load(), contents));
  return contents.snapshot && !contents.damaged;
}

// A snapshot leaves out what is not the mirror's. From then on, no change of leader alters it.
bool CheckSnapshot(absl::string_view bytes) {
  const StandaloneJournal journal;
  const internal::MirrorContext& mirror = journal.mirror();
  const absl::StatusOr<Known> known = Known::Restore(Fragmented(bytes, 0), mirror);
  if (!known.ok()) {
    REQUIRE(IsPrintable(known.status()));
    return false;
  }
  const absl::Cord written = known->Snapshot(mirror).value();
  Known again = Known::Restore(written, mirror).value();
  REQUIRE(again.Snapshot(mirror).value() == written);
  REQUIRE(!Known::Restore(written.Subcord(0, written.size() - 1), mirror).ok());

  // Forgetting transactions forgets no topic that they wrote.
  const std::set<std::string> topics = again.Written();
  for (auto& [id, followed] : again.logs) followed.log.ForgetBefore(INT64_MAX);
  REQUIRE(again.Written() == topics);
  return true;
}

bool CheckOutlooks(absl::string_view bytes) {
  StandaloneJournal journal;
  const auto read = journal.ReadOutlooks({.outlooks = {Fragmented(bytes, 0)}});
  // An entry is taken whole or not at all.
  REQUIRE(!read.damaged || read.last.empty());
  if (read.last.empty()) return !read.damaged;
  const auto again = journal.ReadOutlooks({.outlooks = {read.entry}});
  REQUIRE(!again.damaged && again.entry == read.entry);
  REQUIRE(
      journal.ReadOutlooks({.outlooks = {read.entry.Subcord(0, read.entry.size() - 1)}}).damaged);

  // A stop commits no transaction that no outlook names.
  for (const ProducerId producer : txn::PlanFinish(read.last).committing) {
    REQUIRE(std::ranges::any_of(read.last, [&](const txn::Outlook& outlook) {
      return std::ranges::count(outlook.committing, producer) > 0;
    }));
  }
  return true;
}

bool Check(absl::string_view input) {
  const auto mode = static_cast<Mode>(TakeByte(input) % kModes);
  if (mode == kPieces) return CheckPieces(WithRepairedCrcs(input));
  if (mode == kPiecesAsTheyAre) return CheckPieces(input);
  return mode == kSnapshot ? CheckSnapshot(input) : CheckOutlooks(input);
}

std::vector<std::string> Seeds() {
  const std::string batches = stored_2_0::JournalBatches();
  const Contents contents = StandaloneJournal(batches).Load();
  std::vector<std::string> seeds = {char{kPieces} + batches, char{kPiecesAsTheyAre} + batches,
                                    char{kSnapshot} + std::string(contents.snapshot.value())};
  for (const absl::Cord& outlooks : contents.outlooks) {
    seeds.push_back(char{kOutlooks} + std::string(outlooks));
  }
  return seeds;
}

}  // namespace

Fuzzer Journal() { return {Seeds, Check}; }

}  // namespace kmirror::fuzz
