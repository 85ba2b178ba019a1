#include "kmirror/testkit/simulator/internal/exactly_once/applications.h"

#include <algorithm>
#include <array>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/testkit/internal/cluster/clients.h"
#include "kmirror/testkit/internal/log/batches.h"

namespace kmirror::testkit::simulator {
namespace {

using model::Cluster;
using model::Partition;

Offset JobOffset(const Partition& input) {
  const auto stored = input.group_offsets.find(kJobGroup);
  return stored == input.group_offsets.end() ? Offset(0) : stored->second.position.offset;
}

std::vector<wire::Record> RecordsOf(const Partition& partition, Offset from = Offset(0)) {
  return ReadCommitted(partition.last_leader().log, from);
}

int64_t CountIn(const Partition& changelog) {
  const std::vector<wire::Record> records = RecordsOf(changelog);
  return records.empty() ? 0 : std::stoll(*records.back().value);
}

// A consumer that reads to its end has seen every commit.
bool CanRestoreFrom(const Partition& changelog) {
  const model::Replica* leader = changelog.acting_leader();
  return leader != nullptr && LastStableOffset(leader->log) == leader->log.end();
}

}  // namespace

Applications::Applications(Stage& stage, Cluster& first) : random_(stage.random()) {
  static constexpr std::array kVersion2Shares = {0.0, 0.0, 0.5, 1.0, 1.0};
  version_2_share_ = random_.Among(kVersion2Shares);
  if (first.options().version != SourceVersion::kKafka4) version_2_share_ = 0;
  abort_share_ = random_.Chance(0.6) ? 0.15 : 0;
  mixed_ = random_.Chance(0.3);
  const bool job = random_.Chance(0.55);
  if (!job || random_.Chance(0.15)) {
    AddTopic(first, kAccounts, random_.Between(2, 3),
             {{"retention.ms", random_.Chance(0.3) ? "1500" : "-1"}});
    AddWorkers(Role::kTransfers, "transfers");
  }
  if (!job) return;
  const int32_t tasks = random_.Chance(0.3) ? 2 : 1;
  AddTopic(first, kMid, tasks, {});
  AddTopic(first, kOut, 1, {});
  AddTopic(first, kChangelog, tasks,
           {{"cleanup.policy", "compact"},
            {"delete.retention.ms", random_.Chance(0.3) ? "20000" : "86400000"}});
  AddWorkers(Role::kFirstStage, "first");
  AddWorkers(Role::kSecondStage, "second");
}

void Applications::AddWorkers(Role role, const char* name) {
  const int count = random_.Chance(role == Role::kTransfers ? 0.7 : 0.3) ? 2 : 1;
  for (int i = 0; i < count; ++i) workers_.push_back({role, absl::StrCat(name, i)});
}

void Applications::AddTopic(Cluster& cluster, const char* name, int32_t partitions,
                            Properties config) {
  cluster.EnsureTopic({.name = name, .partition_count = partitions}).IgnoreError();
  cluster.FindTopic(name)->config = std::move(config);
  topics_.emplace_back(name);
}

void Applications::Start(Cluster& cluster) {
  cluster.env().Trace("APPLICATIONS start on ", cluster.name());
  cluster_ = &cluster;
  for (Worker& worker : workers_) {
    const bool second = random_.Chance(version_2_share_);
    const TransactionVersion version = second ? TransactionVersion::k2 : TransactionVersion::k1;
    worker = {worker.role, worker.id,
              &model::TransactionalProducer::Start(cluster, worker.id, version)};
  }
}

Partition& Applications::AnyOf(const char* topic) {
  return *random_.Among(cluster_->FindTopic(topic)->partitions);
}

void Applications::Work() {
  const bool job = cluster_->FindTopic(kMid) != nullptr;
  if (random_.Chance(job ? 0.5 : 0.1)) {
    Partition& input = AnyOf(kTopic);
    Produce(input, input.acting_leader(), {.records = random_.Between(1, 2)}).IgnoreError();
  }
  for (Worker& worker : workers_) {
    if (!worker.producer->idle()) continue;
    if (worker.open) {
      End(worker);
      continue;
    }
    worker.input = nullptr;
    if (random_.Chance(0.2)) continue;
    worker.open = worker.role == Role::kTransfers ? Transfer(worker) : Process(worker);
    if (worker.open && random_.Chance(0.8)) End(worker);
  }
}

bool Applications::Transfer(Worker& worker) {
  Partition& from = AnyOf(kAccounts);
  Partition& to = AnyOf(kAccounts);
  if (mixed_ && random_.Chance(0.4)) Produce(to, to.acting_leader(), {}).IgnoreError();
  if (random_.Chance(0.8))
    worker.producer->List({&from, &to, random_.Chance(0.2) ? &AnyOf(kAccounts) : &to});
  worker.producer->Send(from, {});
  worker.producer->Send(to, {});
  return true;
}

bool Applications::Process(Worker& worker) {
  Partition& input = AnyOf(worker.role == Role::kFirstStage ? kTopic : kMid);
  const bool taken = std::ranges::find(workers_, &input, &Worker::input) != workers_.end();
  // A consumer is not told its group's offset while a transaction may yet move it.
  if (taken || input.acting_leader() == nullptr || input.pending_offsets.contains(kJobGroup))
    return false;
  std::vector<wire::Record> records = RecordsOf(input, JobOffset(input));
  if (records.empty()) return false;
  const size_t wanted = random_.Between<size_t>(1, 6);
  // A consumer's position passes the markers behind its last record, if it has polled again.
  const bool polled = wanted >= records.size() && random_.Chance(0.5);
  records.resize(std::min(wanted, records.size()));
  const Offset next =
      polled ? LastStableOffset(input.last_leader().log) : records.back().offset + 1;
  Write output{.key = absl::StrCat(input.id().partition)};
  for (wire::Record& record : records) output.values.push_back(*std::move(record.value));

  model::TransactionalProducer& producer = *worker.producer;
  Partition& offsets = cluster_->coordinator_logs->OffsetsLogOf(kJobGroup);
  if (worker.role == Role::kFirstStage) {
    Partition& mid = AnyOf(kMid);
    if (random_.Chance(0.8)) producer.List({&mid, &offsets});
    producer.Send(mid, std::move(output));
  } else {
    Partition& changelog = *cluster_->FindPartition({kChangelog, input.id().partition});
    if (!CanRestoreFrom(changelog)) return false;
    Partition& out = AnyOf(kOut);
    if (random_.Chance(0.8)) producer.List({&changelog, &out, &offsets});
    producer.Send(changelog,
                  {.key = "count", .value = absl::StrCat(CountIn(changelog) + records.size())});
    producer.Send(out, std::move(output));
  }
  producer.SendOffset(input, kJobGroup, next, absl::StrCat(next.value()));
  worker.input = &input;
  return true;
}

void Applications::End(Worker& worker) {
  worker.open = false;
  const bool aborts = random_.Chance(abort_share_);
  if (!aborts || random_.Chance(0.6)) return worker.producer->End(/*commit=*/!aborts);
  worker.producer->Restart(/*new_id=*/random_.Chance(0.2));
}

void Applications::Finish() {
  for (Worker& worker : workers_) {
    if (std::exchange(worker.open, false)) worker.producer->End(/*commit=*/true);
  }
}

void Applications::Kill() {
  for (Worker& worker : workers_) worker.producer->Kill();
}

bool CoordinatorsRest(const Cluster& cluster) {
  return std::ranges::all_of(cluster.transactional_producers,
                             [](const auto& entry) { return entry.second->idle(); });
}

std::string MiscountedInput(Cluster& cluster, bool outputs_may_outlive_inputs) {
  if (cluster.FindTopic(kMid) == nullptr) return "";
  std::map<std::string, int> emitted;
  std::map<std::string, int64_t> by_task;
  for (const wire::Record& record : RecordsOf(*cluster.FindPartition({kOut, 0}))) {
    ++emitted[*record.value];
    ++by_task[*record.key];
  }
  for (const char* topic : {kMid, kTopic}) {
    for (const Partition* input : cluster.FindTopic(topic)->partitions) {
      for (const wire::Record& due : RecordsOf(*input, JobOffset(*input))) ++emitted[*due.value];
    }
  }
  for (const wire::Record& input : RecordsOf(*cluster.FindPartition({kTopic, 0}))) {
    const auto found = emitted.extract(*input.value);
    if (found && found.mapped() == 1) continue;
    return absl::StrCat("the job emits input ", *input.value, " ", found ? found.mapped() : 0,
                        " times");
  }
  if (!emitted.empty() && !outputs_may_outlive_inputs) {
    return absl::StrCat("the job emits ", emitted.begin()->first, ", which is not in its input");
  }
  for (const Partition* changelog : cluster.FindTopic(kChangelog)->partitions) {
    const int64_t outputs = by_task[absl::StrCat(changelog->id().partition)];
    if (CountIn(*changelog) == outputs) continue;
    return absl::StrCat(changelog->id().ToString(), " counts ", CountIn(*changelog), " for ",
                        outputs, " outputs");
  }
  return "";
}

}  // namespace kmirror::testkit::simulator
