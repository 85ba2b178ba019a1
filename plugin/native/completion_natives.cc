// The native methods of Completion.java.
#include <deque>
#include <vector>

#include "kmirror/plugin/native/jvm.h"
#include "kmirror/plugin/native/natives.h"

namespace kmirror::jni {
namespace {

// Where the C API refuses an answer, it has told the engine or the token has already ended. So Java
// only hears of a message that could not be read, and then fails the token.
template <kmirror_code (*kEnd)(kmirror_token, Reader&)>
void End(JNIEnv* env, jclass /*native*/, jlong token, jbyteArray message) {
  Run(env, [&] {
    Reader in = ReadMessage(env, message);
    kEnd({static_cast<uint64_t>(token)}, in);
    return KMIRROR_OK;
  });
}

kmirror_code Fail(kmirror_token token, Reader& in) {
  const auto [code, message] = in.Get<kmirror_answer>();
  return kmirror_fail(token, code, message);
}

kmirror_code Nothing(kmirror_token token, Reader& /*in*/) { return kmirror_complete(token); }

kmirror_code Bytes(kmirror_token token, Reader& in) {
  return kmirror_complete_bytes(token, in.Rest());
}

void ReadTier(Reader& in, kmirror_log_description& log) {
  log.flags |= KMIRROR_LOG_TIERED;
  if (in.Get<bool>()) log.flags |= KMIRROR_LOG_DRAINING;
  if (in.Get<bool>()) log.flags |= KMIRROR_LOG_UPLOAD_HELD;
  log.local_start = in.Get<int64_t>();
  log.cut_floor = in.Get<int64_t>();
  log.room_bytes = in.Get<int64_t>();
  log.tier_trouble = in.Get<kmirror_slice>();
}

kmirror_code Description(kmirror_token token, Reader& in) {
  kmirror_log_description log = {.size = sizeof(log),
                                 .start = in.Get<int64_t>(),
                                 .end = in.Get<int64_t>(),
                                 .committed_end = in.Get<int64_t>()};
  if (in.Get<bool>()) log.flags |= KMIRROR_LOG_NEVER_HELD_BATCH;
  if (in.Get<bool>()) ReadTier(in, log);
  const auto epochs = in.Get<std::vector<kmirror_epoch_start>>();
  log.epochs = epochs.data();
  log.epoch_count = epochs.size();
  return kmirror_complete_description(token, &log);
}

kmirror_code Append(kmirror_token token, Reader& in) {
  const auto end = in.Get<int64_t>();
  return kmirror_complete_append(token, end, in.Get<int64_t>());
}

kmirror_code Offset(kmirror_token token, Reader& in) {
  return kmirror_complete_offset(token, in.Get<int64_t>());
}

kmirror_code FreeSpace(kmirror_token token, Reader& in) {
  return kmirror_complete_free_space(token, in.Get<int64_t>());
}

kmirror_code Extent(kmirror_token token, Reader& in) {
  const auto start = in.Get<int64_t>();
  const auto compacted_end = in.Get<int64_t>();
  const auto awaited = in.Get<std::vector<int32_t>>();
  return kmirror_complete_cleanup(token, start, compacted_end, awaited.data(), awaited.size());
}

kmirror_code Topic(kmirror_token token, Reader& in) {
  if (!in.Get<bool>()) return kmirror_complete_topic(token, nullptr);
  const auto topic = in.Get<kmirror_topic>();
  return kmirror_complete_replicated_topic(token, &topic, in.Get<int32_t>());
}

kmirror_code Resources(kmirror_token token, Reader& in) {
  using Texts = std::vector<kmirror_slice>;
  const auto open_without_acls = in.Get<bool>();
  const auto topics = in.Get<Texts>();
  std::deque<Texts> topics_of_groups;
  std::vector<kmirror_group_topics> groups;
  for (auto left = in.Get<int32_t>(); left > 0; --left) {
    const auto id = in.Get<kmirror_slice>();
    const Texts& its = topics_of_groups.emplace_back(in.Get<Texts>());
    groups.push_back({id, its.data(), its.size()});
  }
  const auto ids = in.Get<Texts>();
  kmirror_resources all = {sizeof(all),   topics.data(), topics.size(), groups.data(),
                           groups.size(), ids.data(),    ids.size()};
  if (!open_without_acls) all.flags |= KMIRROR_CLOSED_WITHOUT_ACLS;
  return kmirror_complete_resources(token, &all);
}

kmirror_code Tails(kmirror_token token, Reader& in) {
  std::vector<kmirror_preserved_tail> tails;
  std::deque<std::vector<int64_t>> ids;
  std::vector<kmirror_producers> kept;
  for (auto left = in.Get<int32_t>(); left > 0; --left) {
    tails.push_back(in.Get<kmirror_preserved_tail>());
    const std::vector<int64_t>& its = ids.emplace_back(in.Get<std::vector<int64_t>>());
    kept.push_back({its.data(), its.size()});
  }
  return kmirror_complete_tails_keeping(token, tails.data(), kept.data(), tails.size());
}

template <typename Item, kmirror_code (*kComplete)(kmirror_token, const Item*, size_t)>
kmirror_code List(kmirror_token token, Reader& in) {
  const auto items = in.Get<std::vector<Item>>();
  return kComplete(token, items.data(), items.size());
}

template <kmirror_code (*kEnd)(kmirror_token, Reader&)>
JNINativeMethod Ending(const char* name) {
  return Method(name, "(J[B)V", End<kEnd>);
}

}  // namespace

std::vector<JNINativeMethod> CompletionMethods() {
  return {
      Ending<Fail>("fail"),
      Ending<Nothing>("complete"),
      Ending<Bytes>("completeBytes"),
      Ending<Description>("completeDescription"),
      Ending<Append>("completeAppend"),
      Ending<Offset>("completeOffset"),
      Ending<Extent>("completeCleanup"),
      Ending<Topic>("completeTopic"),
      Ending<Resources>("completeResources"),
      Ending<List<int32_t, kmirror_complete_brokers>>("completeBrokers"),
      Ending<List<kmirror_open_transaction, kmirror_complete_transactions>>("completeTransactions"),
      Ending<List<int64_t, kmirror_complete_producers>>("completeProducers"),
      Ending<Tails>("completeTails"),
      Ending<List<kmirror_group, kmirror_complete_groups>>("completeGroups"),
      Ending<List<kmirror_stored_offset, kmirror_complete_stored_offsets>>("completeStoredOffsets"),
      Ending<List<kmirror_setting, kmirror_complete_settings>>("completeSettings"),
      Ending<List<kmirror_acl, kmirror_complete_acls>>("completeAcls"),
      Ending<List<kmirror_quota, kmirror_complete_quotas>>("completeQuotas"),
      Ending<List<kmirror_scram_user, kmirror_complete_scram_users>>("completeScramUsers"),
      Ending<FreeSpace>("completeFreeSpace"),
      Ending<List<kmirror_answer, kmirror_complete_answers>>("completeAnswers"),
      Ending<List<kmirror_slice, kmirror_complete_texts>>("completeTexts"),
  };
}

}  // namespace kmirror::jni
