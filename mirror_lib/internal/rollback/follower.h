// Fetches the source's __transaction_state and __consumer_offsets into memory.
#ifndef KMIRROR_INTERNAL_ROLLBACK_FOLLOWER_H_
#define KMIRROR_INTERNAL_ROLLBACK_FOLLOWER_H_

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "kmirror/internal/fetch/fetcher.h"
#include "kmirror/internal/rollback/source_transactions.h"

namespace kmirror::internal {

// It has a connection of its own to each source broker, so that no backlog of data holds it up.
class Follower final : private Fetcher::Listener {
 public:
  // How far a log has been read, from which leader.
  struct Position {
    BrokerId leader;
    Confirmation read;
    // That was the end of the leader's log.
    bool level = false;
  };

  // Nothing else may change `known` or the mirror's settings while this lives. If `known` lacks any
  // of the mirror's topics or groups, it begins anew. With `on_reply`, which is called after each,
  // it fetches without a pause.
  Follower(MirrorContext& mirror, SourceTransactions& known, std::function<void()> on_reply);
  ~Follower() override;

  // When it last took in a batch.
  Instant last_news() const { return last_news_; }
  // Why some log is not being fetched; empty if all are.
  const std::string& trouble() const { return trouble_; }
  bool hurries() const { return on_reply_ != nullptr; }
  // Of the logs that are being fetched, and have been read to their end once. What lies before that
  // may have been compacted, and shows no state that the source has had.
  std::vector<Position> Positions() const;

 private:
  class Reader;

  Task<> Run();
  Task<> Locate();
  Task<> Attach(std::vector<std::pair<BrokerId, SourcePartition>> logs);
  bool has_all() const;
  void OnReplied(Fetcher& fetcher, size_t bytes, absl::Duration took) override;
  void OnFailed(Fetcher& /*fetcher*/) override {}

  MirrorContext& mirror_;
  SourceTransactions& known_;
  const std::function<void()> on_reply_;
  Scope scope_;
  std::map<BrokerId, Fetcher> fetchers_;
  std::map<TopicPartition, std::unique_ptr<Reader>> readers_;
  bool has_offsets_topic_ = false;
  Instant last_news_;
  std::string trouble_;
  Task<> task_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ROLLBACK_FOLLOWER_H_
