// Where two logs part, by the batches that they hold.
#ifndef KMIRROR_EPOCH_INTERNAL_BY_CONTENT_H_
#define KMIRROR_EPOCH_INTERNAL_BY_CONTENT_H_

#include "kmirror/epoch/internal/dialogue.h"

namespace kmirror::epoch {

struct CommonPrefix {
  // The end of a batch that both logs hold, or else the log's start.
  Offset end;
  // The two logs have one history up to here, though ours has no batch left from `end` on.
  Offset proven_end;
  // The epochs agreed further, and the content did not.
  bool mismatch = false;
};

// For a source without epochs: whether our log below `end` is known to have left the source's. It
// goes by the newest batch that can be compared, and is true too if the source's log ends sooner.
Task<bool> DiffersBelow(Dialogue& logs, Offset end);

// Lowers `cut` by the boundary check, and searches below a batch that differs.
Task<CommonPrefix> AgreeOnContent(Dialogue& logs, Offset cut);

// A binary search, by content alone, among the batches below `end`.
Task<CommonPrefix> SearchCommonPrefix(Dialogue& logs, Offset end);

}  // namespace kmirror::epoch

#endif  // KMIRROR_EPOCH_INTERNAL_BY_CONTENT_H_
