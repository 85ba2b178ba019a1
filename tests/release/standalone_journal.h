// The engine's own readers and writers of a mirror's journal, on a log in memory and with no engine
// around them. The guard of stored data and the fuzzer reach them only through this file, which is
// no guard: it changes when they do.
#ifndef KMIRROR_TESTS_RELEASE_STANDALONE_JOURNAL_H_
#define KMIRROR_TESTS_RELEASE_STANDALONE_JOURNAL_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/cord.h"
#include "absl/strings/string_view.h"
#include "kmirror/internal/rollback/journal_log.h"
#include "kmirror/internal/rollback/source_transactions.h"
#include "kmirror/txn/internal/rollback/outlook.h"

namespace kmirror {

// Its mirror has the topics "in" and "out", and every group. Its clock stands still, and its nonce
// is always the same. Stored journals depend on all of that.
class StandaloneJournal {
 public:
  using Contents = internal::JournalLog::Contents;
  using Known = internal::SourceTransactions;

  struct Outlooks {
    // The last of each of the source's partitions, in order.
    std::vector<txn::Outlook> last;
    bool damaged = false;
    // As a leader would store them again.
    absl::Cord entry;
  };

  // The log holds the whole batches at the beginning of `batches`, at offsets from 0 on.
  explicit StandaloneJournal(absl::string_view batches = {}, size_t batches_per_read = SIZE_MAX);
  ~StandaloneJournal();

  const internal::MirrorContext& mirror() const;
  std::string batches() const;

  Contents Load();
  void Store(absl::Cord snapshot, absl::Cord outlooks);
  void AppendOutlooks(absl::Cord outlooks);

  Outlooks ReadOutlooks(const Contents& contents);
  absl::Cord EncodeOutlooks(std::vector<txn::Outlook> outlooks);

 private:
  struct Parts;

  std::unique_ptr<Parts> parts_;
};

}  // namespace kmirror

#endif  // KMIRROR_TESTS_RELEASE_STANDALONE_JOURNAL_H_
