#include "kmirror/testkit/internal/checker/whole_transactions.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/testkit/internal/cluster/network.h"
#include "kmirror/testkit/internal/log/batches.h"

namespace kmirror::testkit::model {
namespace {

std::string PlaceOf(const Transaction::Part& part) {
  return absl::StrCat(part.partition.ToString(), " at ", part.batch->base.value());
}

// Where a group may stand: at its last commit that is there, or at a later one that left no trace.
using Stands = std::map<std::pair<std::string, TopicPartition>, std::vector<GroupOffset>>;

void NoteReads(const Transaction& transaction, Presence presence, Stands& stands) {
  for (const Transaction::Read& read : transaction.reads) {
    std::vector<GroupOffset>& allowed =
        stands.try_emplace({read.group, read.input}, 1).first->second;
    if (!transaction.commits || presence == Presence::kAbsent) continue;
    if (presence == Presence::kPresent) allowed.clear();
    allowed.push_back(read.position);
  }
}

std::string MisplacedByTransactions(Cluster& cluster, const Stands& stands) {
  for (const auto& [key, allowed] : stands) {
    const auto& [group, id] = key;
    const Partition* input = cluster.FindCopyOf(id);
    if (input == nullptr || cluster.network().ledger().plain_groups.contains(group)) continue;
    const auto stored =
        input->group_offsets.find(input->id() == id ? group : input->prefix() + group);
    const GroupOffset at =
        stored == input->group_offsets.end() ? GroupOffset() : stored->second.position;
    const Offset start = input->last_leader().log.start();
    // Synchronous transactions are kept even if they have read what was never acknowledged.
    const state::TopicRecord* topic =
        cluster.catalog().FindTopic(input->id().topic, input->topic_id());
    const bool at_end = topic != nullptr && topic->rollback.synchronous &&
                        at.offset == input->history.record.stop_report.end;
    const auto matches = [&](const GroupOffset& due) {
      if (at_end && due.offset > at.offset) return at.metadata.empty();
      if (at.offset == due.offset) return at.metadata.empty() || at.metadata == due.metadata;
      return std::max(at.offset, start) == std::max(due.offset, start);
    };
    if (std::ranges::any_of(allowed, matches)) continue;
    return absl::StrCat("group ", group, " stands at ", at.offset.value(), " (", at.metadata,
                        ") in ", id.ToString(), ", but its output ends with the commit of ",
                        allowed.front().offset.value());
  }
  return "";
}

}  // namespace

Presence Reader::Of(const Transaction::Part& part) {
  const Partition* partition = cluster_.FindCopyOf(part.partition);
  if (partition == nullptr) return Presence::kUnknown;
  const Log& log = partition->last_leader().log;
  const Origin& batch = *part.batch;
  if (batch.next <= log.start()) return Presence::kUnknown;
  if (!log.Holds(&batch) || !log.From(batch.base).front()->has_records()) {
    const bool compacted = !batch.thinned_in.empty() && LeadsTo(&batch, log.tip());
    return compacted ? Presence::kUnknown : Presence::kAbsent;
  }
  if (!aborted_.contains(partition)) aborted_[partition] = AbortedBatches(log);
  const bool readable =
      batch.next <= LastStableOffset(log) && !aborted_[partition].contains(batch.base);
  return readable ? Presence::kPresent : Presence::kAbsent;
}

std::string TornTransaction(Cluster& cluster) {
  Reader reader(cluster);
  std::map<int64_t, const Transaction*> first_absent;
  Stands stands;
  for (const Transaction& transaction : cluster.network().ledger().transactions) {
    std::map<Presence, const Transaction::Part*> parts;
    for (const Transaction::Part& part : transaction.parts) parts[reader.Of(part)] = &part;
    const Presence presence = parts.empty() ? Presence::kUnknown : parts.begin()->first;
    NoteReads(transaction, presence, stands);
    if (presence == Presence::kAbsent && transaction.commits) {
      first_absent.try_emplace(transaction.series, &transaction);
    }
    if (presence != Presence::kPresent) continue;
    const std::string found = absl::StrCat(transaction.name, " is in ", PlaceOf(*parts[presence]));
    if (!transaction.commits) return absl::StrCat(found, ", though it never committed");
    if (parts.contains(Presence::kAbsent)) {
      return absl::StrCat(found, ", but not in ", PlaceOf(*parts[Presence::kAbsent]));
    }
    if (first_absent.contains(transaction.series)) {
      return absl::StrCat(found, ", but ", first_absent[transaction.series]->name, " is absent");
    }
  }
  return MisplacedByTransactions(cluster, stands);
}

std::string LostWrite(Cluster& cluster) {
  Reader reader(cluster);
  for (const Transaction::Part& write : cluster.network().ledger().acknowledged) {
    if (reader.Of(write) != Presence::kAbsent) continue;
    return absl::StrCat("the acknowledged write to ", PlaceOf(write), " is missing");
  }
  return "";
}

std::string LostCommit(Cluster& cluster) {
  Reader reader(cluster);
  for (const Transaction& transaction : cluster.network().ledger().transactions) {
    for (const Transaction::Part& part : transaction.parts) {
      if (!transaction.returned || reader.Of(part) != Presence::kAbsent) continue;
      return absl::StrCat("the commit of ", transaction.name, " has returned, but is not in ",
                          PlaceOf(part));
    }
  }
  return "";
}

}  // namespace kmirror::testkit::model
