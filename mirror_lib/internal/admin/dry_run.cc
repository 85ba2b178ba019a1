// The dry run of a start: the start's own checks, then each leader's own plan of alignment.

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/admin/relay.h"
#include "kmirror/internal/admin/requests.h"
#include "kmirror/internal/admin/sandbox.h"
#include "kmirror/internal/alignment/align.h"
#include "kmirror/internal/alignment/beginning.h"
#include "kmirror/internal/alignment/tier_check.h"
#include "kmirror/internal/context/terminal_error.h"
#include "kmirror/internal/engine/engine_core.h"
#include "kmirror/internal/sync/catalog_update.h"
#include "kmirror/internal/sync/config_sync.h"
#include "kmirror/internal/sync/stored_topics.h"
#include "kmirror/internal/sync/sync_cycle.h"

namespace kmirror::internal {
namespace {

using wire::PlanAlignmentRequest;
using wire::PlannedPartition;
using wire::PlannedTopic;
using Plans = std::map<TopicPartition, PlannedPartition>;

OffsetRange Range(Offset begin, Offset end) {
  return begin < end ? OffsetRange{begin, end} : OffsetRange();
}

// Needs a connected source.
Task<> PlanCopy(Partition& partition, Offset from, PlannedPartition& out) {
  CO_ASSIGN(const Probe probe,
            partition.source().GlanceAt(std::max(from, partition.source().start())));
  if (probe.out_of_range) co_return RetriableError("the source's log has changed meanwhile");
  out.copied = Range(from, probe.high_watermark);
  if (const OffsetRange left_out = partition.source().left_out(); !left_out.empty()) {
    out.left_out = left_out;
  }
  co_return absl::OkStatus();
}

Task<> PlanNew(Partition& partition, PlannedPartition& out) {
  CO_TRY(partition.source().Connect());
  CO_TRY(PreviewBeginning(partition));
  co_return co_await PlanCopy(partition, partition.source().start(), out);
}

Task<> PlanExisting(Partition& partition, PlannedPartition& out) {
  CO_TRY(partition.LoadAsStarted());
  CO_ASSIGN(const AlignmentPlan plan, PlanAlignment(partition, Purpose::kDryRun));
  if (!plan.cut.ok()) co_return plan.cut.status();

  const LocalLog& log = partition.log();
  const Offset cut = plan.cut->offset;
  const Offset source_start = partition.source().start();
  const Offset common_end = plan.cut->common_end;
  // What a source never had stays, unless the whole log goes.
  const Offset deleted_below =
      cut > log.start() ? partition.source().DeletedBelow(source_start) : source_start;
  const Offset kept_from = std::min(std::max(log.start(), deleted_below), common_end);
  out.trimmed = Range(log.start(), kept_from);
  out.kept = Range(kept_from, cut > log.start() ? cut : common_end);
  out.cut = Range(common_end, log.end());
  if (cut > log.start() && cut < common_end) out.set_aside_tail = {cut, common_end};
  out.same_topic = plan.cut->same_topic;
  if (!plan.cut->condition.copy_again.empty()) {
    out.copy_again = plan.cut->condition.copy_again;
  } else if (cut == log.start() && !out.kept.empty()) {
    out.copy_again = "the two logs no longer have an identical batch";
  }
  out.lost = Range(plan.cut->lost.begin, plan.cut->lost.end);
  CO_TRY(CheckTierAllows(partition, cut));
  if (cut < log.end()) {
    if (absl::Status can = partition.CheckCanTruncate(cut); !can.ok()) co_return can;
  }
  out.preserved = (cut < log.end() || log.local_start() < kept_from) &&
                  partition.mirror().config().preserve_tail &&
                  partition.capabilities().preserves_tails;
  co_return co_await PlanCopy(partition, cut > log.start() ? cut : source_start, out);
}

bool HasRecords(const PlannedPartition& plan) {
  return !plan.trimmed.empty() || !plan.kept.empty() || !plan.cut.empty();
}

// A leadership without an epoch stands for a partition that does not exist here yet.
Task<> PlanOne(MirrorContext& mirror, Leadership leadership, PlannedPartition& out,
               Callback<void> done) {
  const int32_t index = leadership.partition.partition;
  Partition partition(mirror, leadership);
  Task<> planning =
      leadership.epoch.known() ? PlanExisting(partition, out) : PlanNew(partition, out);
  const absl::Status status = co_await planning;
  if (!status.ok()) {
    // A plan that this host cannot carry out has still shown whose records these are.
    const auto same_topic = IsTerminal(status) && HasRecords(out) ? out.same_topic : std::nullopt;
    out = {.error = wire::AdminError::From(status)};
    out.same_topic = same_topic;
  }
  out.partition_index = index;
  std::move(done)(absl::OkStatus());
  co_return absl::OkStatus();
}

state::TopicRecord RecordOf(const std::string& mirror, const PlanAlignmentRequest::Topic& topic) {
  state::TopicRecord record{.name = topic.topic_name,
                            .mirror = mirror,
                            .id = topic.topic_id,
                            .source_id = topic.source_topic_id};
  if (topic.delete_retention_ms >= 0) record.delete_retention_ms = topic.delete_retention_ms;
  if (const auto& from = topic.from) {
    record.from = {from->started_ms, from->timestamp_ms, from->partition_count};
  }
  return record;
}

// Plans the request's partitions that this engine leads, and `absent`, which nobody does. They run
// side by side, so that their calls are batched.
Task<Plans> PlanHere(AdminCall& call, const PlanAlignmentRequest& request,
                     std::vector<Leadership> absent) {
  std::vector<Leadership> partitions = std::move(absent);
  std::vector<state::TopicRecord> records;
  for (const PlanAlignmentRequest::Topic& topic : request.topics) {
    records.push_back(RecordOf(request.mirror_name, topic));
    for (const int32_t index : topic.partitions) {
      const auto led = call.core.FindLeadership({topic.topic_name, index});
      if (led) partitions.push_back(*led);
    }
  }
  Plans plans;
  if (partitions.empty()) co_return plans;
  if (partitions.size() > wire::kPlannedPartitionsMax) {
    co_return absl::InvalidArgumentError("too many partitions for one request");
  }
  const auto sandbox = call.sandboxes.Take(request.mirror_name, std::move(records));
  if (!sandbox.ok()) co_return sandbox.status();
  MirrorContext& mirror = (*sandbox)->mirror();

  std::vector<Task<>> tasks;
  std::vector<Future<absl::Status>> ends;
  for (const Leadership& led : partitions) {
    if (mirror.engine.catalog().FindTopic(led.partition.topic, led.topic_id) == nullptr) continue;
    const Promise<absl::Status> end;
    ends.push_back(end.future());
    auto done = call.scope.Bind<absl::Status>([end](const absl::Status& s) { end.Set(s); });
    tasks.push_back(PlanOne(mirror, led, plans[led.partition], std::move(done)));
    tasks.back().Start();
  }
  for (Future<absl::Status>& end : ends) {
    CO_TRY(end);
  }
  co_return plans;
}

// The partitions of one response.
struct Page {
  // Those that exist here.
  PlanAlignmentRequest request;
  std::vector<Leadership> absent;
  size_t size = 0;
};

// Lists the topic's partitions from `first` on, in `topic` and in `page`, while there is room.
void AddToPage(const state::TopicRecord& record, int32_t local_count, int32_t first,
               PlannedTopic& topic, Page& page) {
  if (page.size == wire::kPlannedPartitionsMax) return;
  page.request.topics.push_back(
      {record.name, record.id, record.source_id, record.delete_retention_ms.value_or(-1)});
  if (const auto& from = record.from) {
    page.request.topics.back().from = {from->started_ms, from->timestamp_ms, from->partition_count};
  }
  for (int32_t index = first;
       index < topic.partition_count && page.size < wire::kPlannedPartitionsMax;
       ++index, ++page.size) {
    topic.partitions.push_back({.partition_index = index});
    if (index < local_count) {
      page.request.topics.back().partitions.push_back(index);
    } else {
      page.absent.push_back({{record.name, index}, record.id});
    }
  }
}

// Fills in each topic that the start would take, but for its partitions' plans.
Task<Page> ListPartitions(AdminCall& call, const wire::PlanStartRequest& request,
                          const TopicAdmission::Plan& admitted, std::vector<PlannedTopic>& topics) {
  std::map<std::string, const state::TopicRecord*> records;
  for (const state::TopicRecord& record : admitted.records) records[record.name] = &record;
  std::map<std::string, int32_t> counts;
  for (const LocalTopic& topic : admitted.local_topics) counts[topic.name] = topic.partition_count;

  std::vector<PlannedTopic*> started;
  std::vector<std::string> names;
  for (PlannedTopic& topic : topics) {
    if (topic.error.code != ErrorCode::kNone) continue;
    topic.running = !records.contains(topic.topic_name);
    if (topic.running) continue;
    started.push_back(&topic);
    names.push_back(topic.topic_name);
  }
  CO_ASSIGN(const auto locals, FindLocalTopics(call.context, call.scope, std::move(names)));

  Page page{.request = {.mirror_name = request.start.mirror_name}};
  for (size_t i = 0; i < started.size(); ++i) {
    PlannedTopic& topic = *started[i];
    topic.created = !locals[i];
    topic.partition_count = counts[topic.topic_name];
    AddToPage(*records[topic.topic_name], locals[i] ? locals[i]->partition_count : 0,
              &topic == &topics.front() ? request.first_partition : 0, topic, page);
  }
  co_return page;
}

// A deposed leader may answer too, but its calls are fenced.
void Merge(const wire::PlanResponse& answer, Plans& plans) {
  for (const PlannedTopic& topic : answer.topics) {
    for (const PlannedPartition& plan : topic.partitions) {
      const TopicPartition id{topic.topic_name, plan.partition_index};
      if (plan.error.code == ErrorCode::kNone || !plans.contains(id)) plans[id] = plan;
    }
  }
}

// Gives each partition that `topics` lists its plan, or the reason that it has none.
Task<> PlanPage(AdminCall& call, const Page& page, std::vector<PlannedTopic>& topics) {
  CO_ASSIGN(Plans plans, PlanHere(call, page.request, page.absent));
  absl::Status unplanned = KafkaError(ErrorCode::kLeaderNotAvailable, "no leader has answered");
  if (page.size > page.absent.size()) {
    CO_ASSIGN(const auto answers, AskOthers(call, page.request));
    for (const auto& answer : answers.given) {
      if (answer.ok()) Merge(*answer, plans);
      if (!answer.ok()) unplanned = answer.status();
    }
  }
  for (PlannedTopic& topic : topics) {
    for (PlannedPartition& partition : topic.partitions) {
      partition.error = wire::AdminError::From(unplanned);
      const auto plan = plans.find({topic.topic_name, partition.partition_index});
      if (plan != plans.end()) partition = plan->second;
    }
  }
  co_return absl::OkStatus();
}

Task<> PreviewSettings(AdminCall& call, const std::string& mirror,
                       const TopicAdmission::Plan& admitted, std::vector<PlannedTopic>& topics) {
  const auto source = call.SourceOf(mirror);
  if (!source.ok() || admitted.local_topics.empty()) co_return absl::OkStatus();
  std::map<std::string, const state::TopicRecord*> planned;
  for (const state::TopicRecord& record : admitted.records) planned[record.name] = &record;
  ConfigSync sync(call.context, call.scope, source->config, [&](const std::string& name) {
    return planned.contains(name) ? planned[name] : TopicNamed(call.catalog(), name);
  });
  for (const LocalTopic& topic : admitted.local_topics) {
    sync.Add(topic.name, topic.replicas, topic.partition_count);
  }
  const absl::Status status = co_await sync.Preview(*source->client);
  TopicWarnings warnings = sync.WarningsAfter(status);
  for (PlannedTopic& topic : topics)
    topic.warnings = Bounded(std::move(warnings[topic.topic_name]));
  co_return absl::OkStatus();
}

// One partition that is the source's speaks for its topic.
struct Kinship {
  void See(const PlannedPartition& plan) {
    same = same || plan.same_topic.value_or(!plan.kept.empty());
    const bool refused = !plan.error.status().ok() && plan.same_topic.has_value();
    has_records = has_records || refused || HasRecords(plan);
    if (!refused) unplanned.Update(plan.error.status());
  }

  Result<bool> Verdict() const {
    if (same || (unplanned.ok() && !has_records)) return same;
    if (unplanned.ok()) return KafkaError(ErrorCode::kTopicAlreadyExists, epoch::kUnrelatedTopic);
    return absl::Status(
        unplanned.code(),
        absl::StrCat("cannot tell whether the local topic of this name is the source's: ",
                     unplanned.message()));
  }

  bool same = false;
  bool has_records = false;
  absl::Status unplanned;
};

}  // namespace

Task<std::vector<Result<bool>>> ProveSameTopics(AdminCall& call,
                                                std::vector<state::TopicRecord> records) {
  CO_ASSIGN(const auto locals, FindLocalTopics(call.context, call.scope, NamesOf(records)));
  std::map<std::string, Kinship> found;
  int32_t first = 0;
  for (size_t next = 0; next < records.size();) {
    Page page{.request = {.mirror_name = records[next].mirror}};
    std::vector<PlannedTopic> topics;
    while (next < records.size() && page.size < wire::kPlannedPartitionsMax) {
      const int32_t count = locals[next] ? locals[next]->partition_count : 0;
      topics.push_back({.topic_name = records[next].name, .partition_count = count});
      AddToPage(records[next], count, first, topics.back(), page);
      first += static_cast<int32_t>(topics.back().partitions.size());
      if (first < count) break;
      first = 0;
      ++next;
    }
    CO_TRY(PlanPage(call, page, topics));
    for (const PlannedTopic& topic : topics) {
      for (const PlannedPartition& plan : topic.partitions) found[topic.topic_name].See(plan);
    }
  }
  std::vector<Result<bool>> verdicts;
  verdicts.reserve(records.size());
  for (const state::TopicRecord& record : records) verdicts.push_back(found[record.name].Verdict());
  co_return verdicts;
}

Task<wire::PlanResponse> Answer(AdminCall& call, wire::PlanStartRequest request) {
  if (request.first_partition < 0) {
    co_return absl::InvalidArgumentError("the first partition is negative");
  }
  CO_ASSIGN(const TopicAdmission::Plan admitted, CheckStart(call, request.start));
  wire::PlanResponse response;
  for (const auto& [name, outcome] : admitted.outcomes) {
    response.topics.push_back({.topic_name = name, .error = wire::AdminError::From(outcome)});
  }
  CO_ASSIGN(const Page page, ListPartitions(call, request, admitted, response.topics));
  CO_TRY(PlanPage(call, page, response.topics));
  CO_TRY(PreviewSettings(call, request.start.mirror_name, admitted, response.topics));
  co_return response;
}

Task<wire::PlanResponse> Answer(AdminCall& call, PlanAlignmentRequest request) {
  if (absl::Status allowed = call.AuthorizeBroker(); !allowed.ok()) co_return allowed;
  std::vector<Leadership> none;
  CO_ASSIGN(const Plans plans, PlanHere(call, request, none));
  wire::PlanResponse response;
  for (const auto& [id, plan] : plans) {
    if (response.topics.empty() || response.topics.back().topic_name != id.topic) {
      response.topics.push_back({.topic_name = id.topic});
    }
    response.topics.back().partitions.push_back(plan);
  }
  co_return response;
}

}  // namespace kmirror::internal
