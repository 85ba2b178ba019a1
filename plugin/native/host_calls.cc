#include "kmirror/plugin/native/host_calls.h"

#include <algorithm>
#include <span>
#include <vector>

namespace kmirror::jni {
namespace {

using Leadership = const kmirror_leadership*;
using Partition = const kmirror_partition*;

const JavaObject& Calls(void* context) { return *static_cast<JavaObject*>(context); }

// Java ends each token that it gets, whatever the host throws. So this is for a JVM that is out of
// memory or shutting down, where the host may or may not have been called.
void Abandon(kmirror_token token) {
  kmirror_fail(token, KMIRROR_OUTCOME_UNKNOWN, kmirror_text("the call into Java failed"));
}

template <typename... Arguments>
void Send(void* context, const char* method, kmirror_token token, const Arguments&... arguments) {
  if (!Calls(context).Call(method, Writer(token, arguments...).bytes())) Abandon(token);
}

template <const char* kMethod, typename Item>
void SendEach(void* context, const Item* items, size_t count) {
  std::vector<kmirror_token> tokens(count);
  std::transform(items, items + count, tokens.begin(), [](const Item& item) { return item.token; });
  if (!Calls(context).Call(kMethod, Writer(std::span(tokens), std::span(items, count)).bytes())) {
    std::ranges::for_each(tokens, Abandon);
  }
}

void Describe(void* context, Leadership leadership, kmirror_token token) {
  Send(context, "describe", token, *leadership);
}

void Read(void* context, Leadership leadership, int64_t offset, size_t max_bytes,
          kmirror_token token) {
  Send(context, "read", token, *leadership, offset, max_bytes);
}

void Append(void* context, Leadership leadership, int64_t expected_end, kmirror_slice batches,
            kmirror_token token) {
  const Writer message(token, *leadership, expected_end);
  if (!Calls(context).Call("append", message.bytes(), batches)) Abandon(token);
}

void Restart(void* context, Leadership leadership, int64_t expected_end, int64_t offset,
             kmirror_token token) {
  Send(context, "restart", token, *leadership, expected_end, offset);
}

void Trim(void* context, Leadership leadership, int64_t offset, kmirror_token token) {
  Send(context, "trim", token, *leadership, offset);
}

void AwaitReplicas(void* context, Leadership leadership, bool all_assigned, int64_t timeout_ms,
                   kmirror_token token) {
  Send(context, "awaitReplicas", token, *leadership, all_assigned, timeout_ms);
}

void ListOpenTransactions(void* context, Leadership leadership, kmirror_token token) {
  Send(context, "listOpenTransactions", token, *leadership);
}

void SetWritable(void* context, Leadership leadership, bool writable, kmirror_token token) {
  Send(context, "setWritable", token, *leadership, writable);
}

void Cut(void* context, Leadership leadership, int64_t expected_end, int64_t offset,
         int64_t preserve_from, kmirror_producers kept, kmirror_token token) {
  Send(context, "cut", token, *leadership, expected_end, offset, preserve_from,
       std::span(kept.ids, kept.count));
}

void AllowCompaction(void* context, Leadership leadership, int64_t end, kmirror_token token) {
  Send(context, "allowCompaction", token, *leadership, end);
}

void AllowUploads(void* context, Leadership leadership, int64_t end, kmirror_token token) {
  Send(context, "allowUploads", token, *leadership, end);
}

void HoldCleanup(void* context, Leadership leadership, kmirror_token token) {
  Send(context, "holdCleanup", token, *leadership);
}

void Preserve(void* context, Leadership leadership, int64_t begin, int64_t end,
              kmirror_token token) {
  Send(context, "preserve", token, *leadership, begin, end);
}

void AwaitGuard(void* context, Leadership leadership, kmirror_token token) {
  Send(context, "awaitGuard", token, *leadership);
}

void SetAckLimit(void* context, Leadership leadership, int64_t limit, bool refuses,
                 kmirror_token token) {
  Send(context, "setAckLimit", token, *leadership, limit, refuses);
}

void AbortTransactions(void* context, kmirror_producers producers, kmirror_token token) {
  Send(context, "abortTransactions", token, std::span(producers.ids, producers.count));
}

void ListPreservedTails(void* context, kmirror_token token) {
  Send(context, "listPreservedTails", token);
}

void ReadPreservedTail(void* context, Partition partition, int64_t id, uint64_t position,
                       size_t max_bytes, kmirror_token token) {
  Send(context, "readPreservedTail", token, *partition, id, position, max_bytes);
}

void PurgePreservedTail(void* context, Partition partition, int64_t id, kmirror_token token) {
  Send(context, "purgePreservedTail", token, *partition, id);
}

void ChangeCatalog(void* context, const kmirror_catalog_change* change, kmirror_token token) {
  Send(context, "changeCatalog", token, *change);
}

void DescribeTopicDefaults(void* context, kmirror_token token) {
  Send(context, "describeTopicDefaults", token);
}

void DescribeResources(void* context, kmirror_token token) {
  Send(context, "describeResources", token);
}

void DescribeAcls(void* context, kmirror_token token) { Send(context, "describeAcls", token); }

void AlterAcls(void* context, const kmirror_acl* created, size_t created_count,
               const kmirror_acl* deleted, size_t deleted_count, kmirror_token token) {
  Send(context, "alterAcls", token, std::span(created, created_count),
       std::span(deleted, deleted_count));
}

void DescribeQuotas(void* context, kmirror_token token) { Send(context, "describeQuotas", token); }

void AlterQuotas(void* context, const kmirror_quota* set, size_t set_count,
                 const kmirror_quota* removed, size_t removed_count, kmirror_token token) {
  Send(context, "alterQuotas", token, std::span(set, set_count), std::span(removed, removed_count));
}

void DescribeScramUsers(void* context, kmirror_token token) {
  Send(context, "describeScramUsers", token);
}

void DescribeFreeSpace(void* context, kmirror_token token) {
  Send(context, "describeFreeSpace", token);
}

void Log(void* context, kmirror_severity severity, kmirror_slice line) {
  Calls(context).Call("log", Writer(severity, line).bytes());
}

bool MayReadFile(void* context, kmirror_slice path) {
  return Calls(context).Ask("mayReadFile", Writer(path).bytes());
}

void CallOtherEngines(void* context, kmirror_slice request, kmirror_token token) {
  Send(context, "callOtherEngines", token, request);
}

void FindHazards(void* context, kmirror_token token) { Send(context, "findHazards", token); }

}  // namespace

kmirror_log_store LogStoreOf(JavaObject& calls) {
  return {.size = sizeof(kmirror_log_store),
          .context = &calls,
          .describe = Describe,
          .read = Read,
          .append = Append,
          .restart = Restart,
          .trim = Trim,
          .await_replicas = AwaitReplicas,
          .list_open_transactions = ListOpenTransactions,
          .set_writable = SetWritable,
          .list_preserved_tails = ListPreservedTails,
          .read_preserved_tail = ReadPreservedTail,
          .purge_preserved_tail = PurgePreservedTail,
          .allow_compaction = AllowCompaction,
          .hold_cleanup = HoldCleanup,
          .preserve = Preserve,
          .cut_keeping = Cut,
          .await_guard = AwaitGuard,
          .set_ack_limit = SetAckLimit,
          .abort_transactions = AbortTransactions,
          .allow_uploads = AllowUploads};
}

kmirror_metadata_log MetadataLogOf(JavaObject& calls) {
  static constexpr char kLoad[] = "loadRecords";
  static constexpr char kStore[] = "storeRecords";
  static constexpr char kDescribe[] = "describeTopics";
  static constexpr char kEnsure[] = "ensureTopics";
  static constexpr char kRaise[] = "raiseLeaderEpochs";
  return {.size = sizeof(kmirror_metadata_log),
          .context = &calls,
          .change_catalog = ChangeCatalog,
          .load_records = SendEach<kLoad>,
          .store_records = SendEach<kStore>,
          .describe_topics = SendEach<kDescribe>,
          .raise_leader_epochs = SendEach<kRaise>,
          .ensure_replicated_topics = SendEach<kEnsure>};
}

kmirror_sync_target SyncTargetOf(JavaObject& calls) {
  static constexpr char kCommit[] = "commitGroupOffsets";
  static constexpr char kClamp[] = "clampGroupOffsets";
  static constexpr char kDescribe[] = "describeTopicConfigs";
  static constexpr char kAlter[] = "alterTopicConfigs";
  static constexpr char kList[] = "listGroupOffsets";
  static constexpr char kCheck[] = "checkTopics";
  static constexpr char kDescribeGroups[] = "describeGroupConfigs";
  static constexpr char kAlterGroups[] = "alterGroupConfigs";
  return {.size = sizeof(kmirror_sync_target),
          .context = &calls,
          .clamp_group_offsets = SendEach<kClamp>,
          .describe_topic_configs = SendEach<kDescribe>,
          .alter_topic_configs = SendEach<kAlter>,
          .describe_acls = DescribeAcls,
          .alter_acls = AlterAcls,
          .describe_topic_defaults = DescribeTopicDefaults,
          .change_group_offsets = SendEach<kCommit>,
          .list_group_offsets = SendEach<kList>,
          .check_topics = SendEach<kCheck>,
          .describe_group_configs = SendEach<kDescribeGroups>,
          .alter_group_configs = SendEach<kAlterGroups>,
          .describe_resources = DescribeResources,
          .describe_quotas = DescribeQuotas,
          .alter_quotas = AlterQuotas,
          .describe_scram_users = DescribeScramUsers,
          .describe_free_space = DescribeFreeSpace};
}

kmirror_host HostOf(JavaObject& calls, bool has_cluster) {
  return {.size = sizeof(kmirror_host),
          .context = &calls,
          .log = Log,
          .may_read_file = MayReadFile,
          .call_other_engines = has_cluster ? CallOtherEngines : nullptr,
          .find_hazards = has_cluster ? FindHazards : nullptr};
}

}  // namespace kmirror::jni
