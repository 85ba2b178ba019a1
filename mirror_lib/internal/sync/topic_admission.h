// How a source topic joins a mirror, at a start or by discovery.
#ifndef KMIRROR_INTERNAL_SYNC_TOPIC_ADMISSION_H_
#define KMIRROR_INTERNAL_SYNC_TOPIC_ADMISSION_H_

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "kmirror/async/scope.h"
#include "kmirror/async/task.h"
#include "kmirror/internal/context/context.h"
#include "kmirror/internal/context/mirror_source.h"
#include "kmirror/state/catalog.h"

namespace kmirror::internal {

// What became of each topic, by name.
using TopicOutcomes = std::map<std::string, absl::Status>;

struct SourceTopics {
  // All that are not internal.
  std::vector<SourceTopic> topics;
  // It has __transaction_state, and the mirror's user may see that.
  bool has_transactions = false;
  SourceAbilities abilities;
};

// Fails if another cluster answers there.
Task<SourceTopics> ReadSourceTopics(const Scope& scope, SourceClient& source,
                                    std::string cluster_id);

// Empty if the source has never mirrored this cluster, or cannot.
Task<Handover> ReadHandover(Context& context, const Scope& scope, SourceClient& source);

// See Host::find_hazards. None on a host that looks for none.
Task<std::vector<std::string>> ListHazards(Context& context, const Scope& scope);

// Fails while there is one.
Task<> CheckHazards(Context& context, const Scope& scope);

// Whether a local topic may be made after this one.
absl::Status CheckSourceTopic(const SourceTopic& topic);

// The source's topic is not the one that the record was made for.
bool IsRecreated(const state::TopicRecord& record, const SourceTopic& topic);

// What to ask of the host for a topic that has passed CheckSourceTopic().
LocalTopic CopyOf(const SourceTopic& topic, const TopicId& id, const Capabilities& host);

// Creates or grows the local topics, and notes each failure in `outcomes`. Their records must be
// stored first: a topic that the catalog does not know takes writes.
Task<> EnsureLocalTopics(Context& context, const Scope& scope, std::vector<LocalTopic> topics,
                         TopicOutcomes& outcomes);

// Checks some topics, and says what to store for those that pass. It changes nothing itself.
class TopicAdmission {
 public:
  enum class Reason {
    kStart,
    // Never takes a local topic that exists: nobody has asked for its records to be cut.
    kDiscovery,
    // A start that is to come once the source has stopped mirroring this cluster.
    kReverse,
  };

  struct Plan {
    std::vector<state::TopicRecord> records;
    std::vector<LocalTopic> local_topics;
    TopicOutcomes outcomes;
    // About the mirror as a whole. Only a start has any.
    std::vector<std::string> warnings;
  };

  TopicAdmission(Context& context, const Scope& scope, SourceClient& source, std::string mirror,
                 Reason reason);

  Task<Plan> Check(std::vector<SourceTopic> topics);

 private:
  struct Candidate {
    SourceTopic source;
    std::optional<LocalTopic> local;
    std::optional<state::TopicRecord> record;
    absl::Status outcome;

    // A stopped topic's record is only history.
    bool active() const { return record && record->desired != state::DesiredState::kStopped; }
  };

  absl::Status CheckActive(const Candidate& topic) const;
  absl::Status CheckIdentity(const Candidate& topic) const;
  void CheckIdsAreFree();
  Task<> CheckFullyStopped();
  Task<> CheckForLoops();
  bool IsKnownCopy(const Candidate& topic) const;
  state::TopicRecord NewRecord(const Candidate& topic);

  Context& context_;
  const Scope& scope_;
  SourceClient& source_;
  const std::string mirror_;
  const Reason reason_;
  std::vector<Candidate> candidates_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_SYNC_TOPIC_ADMISSION_H_
