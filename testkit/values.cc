// The functions of options.h, hooks.h and inspection.h.
#include <array>

#include "absl/strings/str_join.h"
#include "kmirror/testkit/hooks.h"
#include "kmirror/testkit/inspection.h"
#include "kmirror/testkit/internal/lineage.h"
#include "kmirror/testkit/options.h"

namespace kmirror::testkit {

Capabilities CapabilitiesOf(HostKind kind) {
  switch (kind) {
    case HostKind::kKafka:
      break;
    case HostKind::kRaft:
      return {.keeps_epochs = false,
              .adopts_topic_ids = false,
              .pid_reset = false,
              .legacy_batches = false,
              .holds_cleanup = true};
    case HostKind::kAppendOnly:
      return {.cuts_tails = false, .preserves_tails = false, .holds_cleanup = true};
  }
  return {.holds_cleanup = true};
}

EngineOptions QuickEngineOptions() {
  return {.metadata_refresh_interval = absl::Seconds(5),
          .retry = {.max_backoff = absl::Seconds(2)}};
}

absl::string_view Name(Mutation mutation) {
  static constexpr std::array kNames = {
      "Append",
      "Cut",
      "Restart",
      "Trim",
      "SetWritable",
      "ResetProducers",
      "ChangeCatalog",
      "StoreRecords",
      "RaiseLeaderEpochs",
      "EnsureTopics",
      "CommitGroupOffsets",
      "ClampGroupOffsets",
      "AlterTopicConfigs",
      "AlterAcls",
      "Preserve",
      "AllowCompaction",
      "AlterGroupConfigs",
  };
  static_assert(kNames.size() == static_cast<size_t>(Mutation::kAlterGroupConfigs) + 1);
  return kNames[static_cast<size_t>(mutation)];
}

std::string LogCopy::Summary() const {
  return absl::StrJoin(headers, " ", [](std::string* text, const wire::BatchHeader& header) {
    *text += model::Summarize(header);
  });
}

std::vector<wire::Record> LogCopy::Records() const { return wire::DecodeRecords(bytes).value(); }

std::ostream& operator<<(std::ostream& out, const LogCopy& log) {
  return out << "[start " << log.start << " hw " << log.committed_end << " end " << log.end << ": "
             << log.Summary() << ']';
}

std::ostream& operator<<(std::ostream& out, const Violation& violation) {
  return out << violation.promise << ": " << violation.message;
}

}  // namespace kmirror::testkit
