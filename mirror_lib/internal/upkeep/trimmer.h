// Deletes from the copy what the source's retention has deleted.
#ifndef KMIRROR_INTERNAL_UPKEEP_TRIMMER_H_
#define KMIRROR_INTERNAL_UPKEEP_TRIMMER_H_

#include "kmirror/internal/fetch/feed.h"

namespace kmirror::internal {

// Lives as long as the feed.
class Trimmer {
 public:
  Trimmer(Partition& partition, const Feed& feed) : partition_(partition), feed_(feed) {}
  ~Trimmer();

  // Cheap when there is nothing to delete.
  void Run() {
    if (!work_.running() && Target() > partition_.log().start()) work_.Run(Trim());
  }

 private:
  Offset Target() const;
  Task<> Trim();

  Partition& partition_;
  const Feed& feed_;
  bool can_trim_ = true;
  Task<> work_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_UPKEEP_TRIMMER_H_
