// An input is a Mode and then the body of a source's answer, which is read into the engine's
// values.
#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "kmirror/mirror_lookup.h"
#include "kmirror/tests/fuzz/fuzzer.h"
#include "kmirror/wire/internal/admin_messages.h"
#include "kmirror/wire/internal/protocol/client_quotas.h"

namespace kmirror::fuzz {
namespace {

enum Mode : char { kLookups, kHandover, kConfirmations, kQuotas, kModes };

template <typename Request>
wire::AdminCarrier Reply(const absl::Cord& body) {
  return {wire::kAdminApi<Request>.key, 0, body};
}

// These two take an answer only if it is for as many partitions as were asked about.
bool CheckLookups(const absl::Cord& body) {
  const wire::AdminCarrier reply = Reply<wire::LookUpMirrorsRequest>(body);
  const auto lookups = UnpackLookups(reply, 2);
  if (!lookups.ok()) return false;
  REQUIRE(lookups->size() == 2 && IsCorrupt(UnpackLookups(reply, 1).status()));
  for (const Result<MirrorLookup>& lookup : *lookups) {
    REQUIRE(!lookup.ok() || !lookup->written_within ||
            *lookup->written_within >= absl::ZeroDuration());
  }
  return true;
}

bool CheckConfirmations(const absl::Cord& body) {
  const wire::AdminCarrier reply = Reply<wire::ConfirmRequest>(body);
  const absl::StatusOr<ConfirmAnswer> answer = UnpackConfirmAnswer(reply, 2);
  if (!answer.ok()) return false;
  REQUIRE(answer->verdicts.size() == 2 && IsCorrupt(UnpackConfirmAnswer(reply, 3).status()));
  return true;
}

// A quota that is not finite would make the stored catalog unreadable.
bool CheckHandover(const absl::Cord& body) {
  const auto handover = UnpackHandover(Reply<wire::LookUpHandoverRequest>(body));
  if (!handover.ok()) return false;
  for (const Quota& quota : handover->agreed_quotas) REQUIRE(std::isfinite(quota.value));
  return true;
}

// No part of an entity is dropped, which would give its quota to others.
bool CheckQuotas(const absl::Cord& body) {
  const auto response = wire::Decode<wire::DescribeClientQuotasResponse>(body, 1);
  return response.ok() && std::ranges::all_of(response->entries, [](const auto& entry) {
           const std::optional<QuotaEntity> entity = wire::EntityOf(entry.entity);
           if (!entity) return false;
           REQUIRE(wire::PartsOf(*entity).size() == entry.entity.size());
           REQUIRE(wire::EntityOf(wire::PartsOf(*entity)) == entity);
           return true;
         });
}

bool Check(absl::string_view input) {
  const auto mode = static_cast<Mode>(TakeByte(input) % kModes);
  const absl::Cord body = Fragmented(input, 0);
  if (mode == kLookups) return CheckLookups(body);
  if (mode == kHandover) return CheckHandover(body);
  return mode == kConfirmations ? CheckConfirmations(body) : CheckQuotas(body);
}

template <typename Request>
std::string Seed(char mode, typename Request::Response response) {
  return mode + std::string(wire::PackResponse<Request>(std::move(response)).body);
}

std::vector<std::string> Seeds() {
  const wire::LookUpMirrorsResponse::Partition found = {
      .upstream = {"cluster"},
      .incomplete = true,
      .written_within_ms = 1,
      .replaced_in = LeaderEpoch(2),
      .synced_groups = std::vector<int64_t>{3},
      .rolled_back = wire::RolledBackRange{{Offset(4), Offset(5)}},
      .committed_at_stop = std::vector{ProducerId(6)},
      .begun_at = Offset(7),
      .original_topic = "orders"};
  const wire::LookUpMirrorsResponse::Partition refused = {
      .error = {ErrorCode::kUnknownTopicOrPartition, "none"}};
  const Quota quota = {{.user = {QuotaEntity::Part::Kind::kNamed, "alice"},
                        .client_id = {QuotaEntity::Part::Kind::kDefault}},
                       "producer_byte_rate",
                       1e300};
  const wire::LookUpHandoverResponse handover = {
      .revoked_acls = {{{.principal = "User:a"}}},
      .topics = {{"orders", {{"retention.ms", "1"}, {"*"}}}},
      .copied_acls = {{{.principal = "User:b"}}},
      .agreed_quotas = std::vector{quota},
      .copies_quotas = true};
  const wire::DescribeClientQuotasResponse quotas = {
      .entries = {{wire::PartsOf(quota.entity), {{quota.key, quota.value}}}}};
  return {Seed<wire::LookUpMirrorsRequest>(kLookups, {{found, refused}}),
          Seed<wire::LookUpHandoverRequest>(kHandover, handover),
          Seed<wire::ConfirmRequest>(kConfirmations, {.version = 1, .verdicts = {0, 1}}),
          char{kQuotas} + std::string(wire::Encode(quotas, 1).value())};
}

}  // namespace

Fuzzer Answers() { return {Seeds, Check}; }

}  // namespace kmirror::fuzz
