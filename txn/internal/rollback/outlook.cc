#include "kmirror/txn/internal/rollback/outlook.h"

#include <map>
#include <utility>

namespace kmirror::txn {

Finish PlanFinish(absl::Span<const Outlook> outlooks) {
  Finish finish;
  for (const Outlook& outlook : outlooks) {
    finish.committing.insert(outlook.committing.begin(), outlook.committing.end());
  }
  std::map<GroupOffsets::key_type, Offset> records;
  for (const Outlook& outlook : outlooks) {
    for (const auto& [producer, commits] : outlook.offsets) {
      if (producer.known() && !finish.committing.contains(producer)) continue;
      for (const OffsetCommit& commit : commits) {
        // As in Kafka, the later record wins.
        Offset& latest = records[{commit.group, commit.input}];
        if (commit.record < latest) continue;
        latest = commit.record;
        finish.offsets[{commit.group, commit.input}] = commit.position;
      }
    }
  }
  return finish;
}

}  // namespace kmirror::txn
