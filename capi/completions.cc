// The functions that end a token.
#include <optional>
#include <type_traits>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/capi/internal/boundary.h"
#include "kmirror/capi/internal/tokens.h"
#include "kmirror/capi/internal/values.h"
#include "kmirror/capi/kmirror.h"
#include "kmirror/wire/admin_carrier.h"

namespace kmirror::capi {
namespace {

// Ends the token, whatever happens: with the error of `finish`, unless that has ended it.
kmirror_code End(kmirror_token token, absl::FunctionRef<absl::Status(PendingCall&)> finish) {
  return Guard([&] {
    const std::unique_ptr<PendingCall> call = Take(token);
    if (call == nullptr) return absl::NotFoundError("the token has ended, or never began");
    absl::Status status = finish(*call);
    if (!status.ok()) {
      call->Fail({status.code(), absl::StrCat("the host's answer is bad: ", status.message())});
    }
    return status;
  });
}

// Ends the token with what `read` makes of the host's arguments.
template <typename Read>
kmirror_code Complete(kmirror_token token, Read read) {
  using Value = std::invoke_result_t<Read, Input&>;
  using T = std::conditional_t<std::is_same_v<Value, absl::Status>, void, Value>;
  return End(token, [&](PendingCall& call) {
    auto* typed = CallFor<T>(call);
    if (typed == nullptr) return absl::InvalidArgumentError("it is of the wrong kind for the call");
    std::optional<Value> value;
    absl::Status status = Catch([&] {
      Input in;
      value = read(in);
      return in.status();
    });
    if (status.ok()) typed->Finish(*std::move(value));
    return status;
  });
}

template <typename Item>
kmirror_code CompleteWithEach(kmirror_token token, const Item* items, size_t count) {
  return Complete(token, [&](Input& in) { return EachFromC(in, items, count); });
}

absl::Status ReadError(Input& in, kmirror_code code, kmirror_slice message) {
  const absl::string_view text = in.View(message);
  in.Require(code > KMIRROR_OK && code <= KMIRROR_FAILED, "the code is not that of an error");
  return ToStatus(code, text.empty() ? "the host gave no reason" : text);
}

}  // namespace
}  // namespace kmirror::capi

using kmirror::Offset;
using kmirror::capi::Complete;
using kmirror::capi::CompleteWithEach;
using kmirror::capi::FromC;
using kmirror::capi::Input;

kmirror_code kmirror_fail(kmirror_token token, kmirror_code code, kmirror_slice message) {
  return kmirror::capi::End(token, [&](kmirror::capi::PendingCall& call) {
    Input in;
    absl::Status error = kmirror::capi::ReadError(in, code, message);
    if (in.status().ok()) call.Fail(std::move(error));
    return in.status();
  });
}

kmirror_code kmirror_complete(kmirror_token token) {
  return Complete(token, [](Input& /*in*/) { return absl::OkStatus(); });
}

kmirror_code kmirror_complete_bytes(kmirror_token token, kmirror_slice bytes) {
  // By way of a string, since a Cord would cut a copy of its own into small pieces.
  return Complete(token, [&](Input& in) { return absl::Cord(in.Text(bytes)); });
}

kmirror_code kmirror_complete_description(kmirror_token token,
                                          const kmirror_log_description* description) {
  return Complete(token, [&](Input& in) { return FromC(in, description); });
}

kmirror_code kmirror_complete_append(kmirror_token token, int64_t end, int64_t committed_end) {
  return Complete(token, [&](Input& in) {
    in.Require(end >= 0, "a log's end is negative");
    return kmirror::AppendResult{Offset(end), Offset(committed_end)};
  });
}

kmirror_code kmirror_complete_offset(kmirror_token token, int64_t offset) {
  return Complete(token, [&](Input& in) {
    in.Require(offset >= 0, "an offset is negative");
    return Offset(offset);
  });
}

kmirror_code kmirror_complete_producers(kmirror_token token, const int64_t* ids, size_t count) {
  return Complete(token, [&](Input& in) {
    std::vector<kmirror::ProducerId> producers;
    for (const int64_t id : in.Array(ids, count)) producers.emplace_back(id);
    return producers;
  });
}

kmirror_code kmirror_complete_brokers(kmirror_token token, const int32_t* brokers, size_t count) {
  return CompleteWithEach(token, brokers, count);
}

kmirror_code kmirror_complete_transactions(kmirror_token token,
                                           const kmirror_open_transaction* open, size_t count) {
  return CompleteWithEach(token, open, count);
}

kmirror_code kmirror_complete_tails(kmirror_token token, const kmirror_preserved_tail* tails,
                                    size_t count) {
  return CompleteWithEach(token, tails, count);
}

kmirror_code kmirror_complete_tails_keeping(kmirror_token token,
                                            const kmirror_preserved_tail* tails,
                                            const kmirror_producers* kept, size_t count) {
  return Complete(token, [&](Input& in) {
    std::vector<kmirror::PreservedTail> all = kmirror::capi::EachFromC(in, tails, count);
    auto tail = all.begin();
    for (const kmirror_producers& producers : in.Array(kept, all.size())) {
      for (const int64_t id : in.Array(producers.ids, producers.count))
        tail->kept_transactions.emplace_back(id);
      ++tail;
    }
    return all;
  });
}

kmirror_code kmirror_complete_cleanup(kmirror_token token, int64_t start, int64_t compacted_end,
                                      const int32_t* awaited, size_t awaited_count) {
  return Complete(token, [&](Input& in) {
    in.Require(start >= 0 && compacted_end >= 0, "an offset is negative");
    return kmirror::CleanupExtent{Offset(start), Offset(compacted_end),
                                  kmirror::capi::EachFromC(in, awaited, awaited_count)};
  });
}

kmirror_code kmirror_complete_topic(kmirror_token token, const kmirror_topic* topic) {
  return kmirror_complete_replicated_topic(token, topic, /*replicas=*/0);
}

kmirror_code kmirror_complete_replicated_topic(kmirror_token token, const kmirror_topic* topic,
                                               int32_t replicas) {
  return Complete(token, [&](Input& in) {
    return topic == nullptr ? std::nullopt : std::optional(FromC(in, *topic, replicas));
  });
}

kmirror_code kmirror_complete_groups(kmirror_token token, const kmirror_group* groups,
                                     size_t count) {
  return CompleteWithEach(token, groups, count);
}

kmirror_code kmirror_complete_settings(kmirror_token token, const kmirror_setting* settings,
                                       size_t count) {
  return Complete(token,
                  [&](Input& in) { return kmirror::capi::SettingsFromC(in, settings, count); });
}

kmirror_code kmirror_complete_acls(kmirror_token token, const kmirror_acl* acls, size_t count) {
  return CompleteWithEach(token, acls, count);
}

kmirror_code kmirror_complete_stored_offsets(kmirror_token token,
                                             const kmirror_stored_offset* offsets, size_t count) {
  return CompleteWithEach(token, offsets, count);
}

kmirror_code kmirror_complete_resources(kmirror_token token, const kmirror_resources* resources) {
  return Complete(token, [&](Input& in) { return FromC(in, resources); });
}

kmirror_code kmirror_complete_quotas(kmirror_token token, const kmirror_quota* quotas,
                                     size_t count) {
  return CompleteWithEach(token, quotas, count);
}

kmirror_code kmirror_complete_scram_users(kmirror_token token, const kmirror_scram_user* users,
                                          size_t count) {
  return CompleteWithEach(token, users, count);
}

kmirror_code kmirror_complete_free_space(kmirror_token token, int64_t bytes) {
  return Complete(token, [&](Input& in) {
    in.Require(bytes >= 0, "the free space is negative");
    return bytes;
  });
}

kmirror_code kmirror_complete_answers(kmirror_token token, const kmirror_answer* answers,
                                      size_t count) {
  return Complete(token, [&](Input& in) {
    std::vector<absl::StatusOr<kmirror::wire::AdminCarrier>> results;
    for (const auto& [code, bytes_or_message] : in.Array(answers, count)) {
      if (code == KMIRROR_OK) {
        results.push_back(kmirror::wire::DecodeCarrier(in.View(bytes_or_message)));
      } else {
        results.emplace_back(kmirror::capi::ReadError(in, code, bytes_or_message));
      }
    }
    return results;
  });
}

kmirror_code kmirror_complete_texts(kmirror_token token, const kmirror_slice* texts, size_t count) {
  return CompleteWithEach(token, texts, count);
}
