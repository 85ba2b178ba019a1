// An input is the index of a message, its version, the size of the fragments, and then the bytes.
// Those are read as that message, and as a frame.
#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "kmirror/internal/rollback/testimony.h"
#include "kmirror/tests/fuzz/fuzzer.h"
#include "kmirror/wire/admin.h"
#include "kmirror/wire/internal/admin_messages.h"
#include "kmirror/wire/internal/protocol/alter_acls.h"
#include "kmirror/wire/internal/protocol/alter_client_quotas.h"
#include "kmirror/wire/internal/protocol/alter_configs.h"
#include "kmirror/wire/internal/protocol/api_versions.h"
#include "kmirror/wire/internal/protocol/client_quotas.h"
#include "kmirror/wire/internal/protocol/coordinator_records.h"
#include "kmirror/wire/internal/protocol/describe_acls.h"
#include "kmirror/wire/internal/protocol/describe_cluster.h"
#include "kmirror/wire/internal/protocol/describe_configs.h"
#include "kmirror/wire/internal/protocol/fetch.h"
#include "kmirror/wire/internal/protocol/frame.h"
#include "kmirror/wire/internal/protocol/group_admin.h"
#include "kmirror/wire/internal/protocol/group_membership.h"
#include "kmirror/wire/internal/protocol/group_offsets.h"
#include "kmirror/wire/internal/protocol/groups.h"
#include "kmirror/wire/internal/protocol/log_dirs.h"
#include "kmirror/wire/internal/protocol/metadata.h"
#include "kmirror/wire/internal/protocol/offsets.h"
#include "kmirror/wire/internal/protocol/produce.h"
#include "kmirror/wire/internal/protocol/sasl.h"
#include "kmirror/wire/internal/protocol/scram_credentials.h"
#include "kmirror/wire/internal/protocol/topic_admin.h"

namespace kmirror::wire {
namespace {

using fuzz::Fragmented;
using Bytes = absl::StatusOr<absl::Cord>;

// Messages have no operator==, so they are compared by what they encode to.
template <typename Message>
Bytes Rewrite(const absl::Cord& body, int16_t version, const Limits& limits) {
  Message message;
  const MessageRef reference(message);
  if (absl::Status status = reference.Decode(body, version, limits); !status.ok()) return status;
  Bytes written = reference.Encode(version);
  REQUIRE(written.ok());
  return written;
}

struct Kind {
  const Api* api;
  Bytes (*rewrite)(const absl::Cord&, int16_t, const Limits&);
};

template <typename... Requests>
std::vector<Kind> KindsOf() {
  return {Kind{&Requests::kApi, Rewrite<Requests>}...,
          Kind{&Requests::kApi, Rewrite<typename Requests::Response>}...};
}

template <typename... Requests>
std::vector<Kind> WithAdminKinds(std::vector<Kind> kinds, RequestList<Requests...> /*all*/) {
  kinds.insert(kinds.end(), {Kind{&kAdminApi<Requests>, Rewrite<RequestMessage<Requests>>}...,
                             Kind{&kAdminApi<Requests>, Rewrite<ResponseMessage<Requests>>}...});
  return kinds;
}

template <typename... Records>
std::vector<Kind> WithRecordKinds(std::vector<Kind> kinds) {
  kinds.insert(kinds.end(), {Kind{&Records::kApi, Rewrite<Records>}...});
  return kinds;
}

std::vector<Kind> RequestKinds() {
  return KindsOf<
      // First, for CarrierSeed().
      DescribeClusterRequest,
      // Kafka's.
      AlterClientQuotasRequest, ApiVersionsRequest, CreateAclsRequest, CreatePartitionsRequest,
      CreateTopicsRequest, DeleteAclsRequest, DeleteGroupsRequest, DeleteRecordsRequest,
      DeleteTopicsRequest, DescribeAclsRequest, DescribeClientQuotasRequest, DescribeConfigsRequest,
      DescribeGroupsRequest, DescribeLogDirsRequest, DescribeShareGroupOffsetsRequest,
      DescribeUserScramCredentialsRequest, FetchRequest, FindCoordinatorRequest, HeartbeatRequest,
      IncrementalAlterConfigsRequest, InitProducerIdRequest, JoinGroupRequest, LeaveGroupRequest,
      ListGroupsRequest, ListOffsetsRequest, MetadataRequest, OffsetCommitRequest,
      OffsetFetchRequest, OffsetForLeaderEpochRequest, ProduceRequest, SaslAuthenticateRequest,
      SaslHandshakeRequest, SyncGroupRequest>();
}

std::vector<Kind> KafkaKinds() {
  return WithRecordKinds<OffsetCommitKey, OffsetCommitValue, TransactionLogKey,
                         TransactionLogValue>(RequestKinds());
}

const std::vector<Kind>& Kinds() {
  static const std::vector<Kind> kinds =
      WithRecordKinds<kmirror::internal::Testimony>(WithAdminKinds(KafkaKinds(), AdminRequests()));
  return kinds;
}

// What follows the size, which must be right.
absl::Cord Unframe(const absl::Cord& frame) {
  FramePrefix prefix;
  std::copy_n(frame.char_begin(), prefix.size(), prefix.begin());
  REQUIRE(FrameSize(prefix).value() == frame.size() - prefix.size());
  return frame.Subcord(prefix.size(), frame.size());
}

void CheckAsRequestFrame(const Api& api, const absl::Cord& whole, const absl::Cord& pieces) {
  const Bytes body = RequestBody(api, whole);
  REQUIRE(RequestBody(api, pieces) == body);
  if (!body.ok()) return;
  const RequestHeader header = ParseRequestHeader(pieces).value();
  const absl::Cord again = Unframe(FrameRequest(api, header, *body));
  REQUIRE(RequestBody(api, again) == body);
  REQUIRE(ParseRequestHeader(again).value().client_id == header.client_id);
}

void CheckAsResponseFrame(const Api& api, int16_t version, const absl::Cord& whole,
                          const absl::Cord& pieces) {
  const absl::StatusOr<ResponseFrame> frame = ParseResponse(api, version, pieces);
  REQUIRE(ParseResponse(api, version, whole).status() == frame.status());
  if (!frame.ok()) return;
  const RequestHeader request = {.api_version = version, .correlation_id = frame->correlation_id};
  const ResponseFrame again =
      ParseResponse(api, version, Unframe(FrameResponse(api, request, frame->body))).value();
  REQUIRE(again.correlation_id == frame->correlation_id && again.body == frame->body);
}

bool CheckAsMessage(const Kind& kind, int16_t version, const absl::Cord& whole,
                    const absl::Cord& pieces) {
  const Bytes written = kind.rewrite(whole, version, {});
  REQUIRE(kind.rewrite(pieces, version, {}) == written);
  if (!written.ok()) {
    REQUIRE(absl::IsInvalidArgument(written.status()) && fuzz::IsPrintable(written.status()));
    return false;
  }
  REQUIRE(kind.rewrite(*written, version, {}) == written);
  REQUIRE(written->empty() ||
          !kind.rewrite(written->Subcord(0, written->size() - 1), version, {}).ok());
  // A limit refuses a message. It never changes one.
  const Bytes limited =
      kind.rewrite(whole, version, {.max_array_elements = 2, .max_decoded_bytes = 512});
  REQUIRE(!limited.ok() || limited == written);
  return true;
}

bool Check(absl::string_view input) {
  const Kind& kind = Kinds()[fuzz::TakeByte(input) % Kinds().size()];
  const Api& api = *kind.api;
  const auto version = static_cast<int16_t>(
      api.min_version + fuzz::TakeByte(input) % (api.max_version - api.min_version + 1));
  const size_t fragment_bytes = fuzz::TakeByte(input);
  const absl::Cord whole = Fragmented(input, 0);
  const absl::Cord pieces = Fragmented(input, fragment_bytes);
  // Headers differ only by whether they have tags, so two APIs stand for all, and save much time.
  if (api.key == kApiVersionsApi.key || api.key == kFetchApi.key) {
    CheckAsRequestFrame(api, whole, pieces);
    CheckAsResponseFrame(api, version, whole, pieces);
  }
  return CheckAsMessage(kind, version, whole, pieces);
}

// A message with one element in each array, and one byte in each string. Zeros read as an empty
// message, so each byte in turn becomes a length of one if the message can still be read then.
std::string Filled(const Kind& kind, int16_t version) {
  const std::string zeros(200, '\0');
  const char one = kind.api->IsFlexible(version) ? 2 : 1;
  std::string bytes;
  for (size_t size = kind.rewrite(absl::Cord(zeros), version, {})->size(); bytes.size() < size;) {
    const std::string attempt = std::string(bytes).append(1, one).append(zeros);
    const Bytes written = kind.rewrite(absl::Cord(attempt), version, {});
    bytes += written.ok() ? one : '\0';
    if (written.ok()) size = written->size();
  }
  return std::string(kind.rewrite(absl::Cord(bytes + zeros), version, {}).value());
}

std::string CarrierSeed() {
  const DescribeClusterRequest request = {.carrier = Pack(ListClusterMirrorsRequest()).value()};
  return std::string(3, '\0') + std::string(Encode(request, 0).value());
}

std::vector<std::string> Seeds() {
  std::vector<std::string> seeds = {CarrierSeed()};
  for (size_t index = 0; index < Kinds().size(); ++index) {
    const Api& api = *Kinds()[index].api;
    for (int16_t version = api.min_version; version <= api.max_version; ++version) {
      const std::string choice = {static_cast<char>(index),
                                  static_cast<char>(version - api.min_version), 5};
      seeds.push_back(choice + Filled(Kinds()[index], version));
    }
  }
  return seeds;
}

}  // namespace
}  // namespace kmirror::wire

namespace kmirror::fuzz {

Fuzzer Messages() { return {wire::Seeds, wire::Check}; }

std::vector<std::string> FuzzedApis() {
  std::vector<std::string> names;
  for (const wire::Kind& kind : wire::KafkaKinds()) names.emplace_back(kind.api->name);
  return names;
}

}  // namespace kmirror::fuzz
