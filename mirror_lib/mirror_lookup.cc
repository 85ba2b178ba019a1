#include "kmirror/mirror_lookup.h"

#include <cmath>
#include <utility>

#include "kmirror/wire/internal/admin_messages.h"

namespace kmirror {

absl::StatusOr<wire::AdminCarrier> PackLookup(const MirrorLookupRequest& request) {
  wire::LookUpMirrorsRequest message{.cluster_id = request.cluster_id};
  for (const TopicPartition& id : request.partitions) {
    message.partitions.push_back({id.topic, id.partition});
  }
  return wire::Pack(message);
}

absl::StatusOr<std::vector<Result<MirrorLookup>>> UnpackLookups(
    const std::optional<wire::AdminCarrier>& reply, size_t count) {
  auto response = wire::UnpackResponse<wire::LookUpMirrorsRequest>(reply);
  if (!response.ok()) return response.status();
  if (response->partitions.size() != count) {
    return CorruptError("the source's mirror lookup does not answer each partition");
  }
  std::vector<Result<MirrorLookup>> lookups;
  for (wire::LookUpMirrorsResponse::Partition& answer : response->partitions) {
    if (answer.error.code != ErrorCode::kNone) {
      lookups.emplace_back(answer.error.status());
    } else {
      MirrorLookup lookup{.last_mirrored = {answer.last_mirror_epoch, answer.last_mirror_offset},
                          .unsettled = answer.unsettled,
                          .upstream = std::move(answer.upstream),
                          .incomplete = answer.incomplete.value_or(false),
                          .replaced_in = answer.replaced_in.value_or(kNoEpoch)};
      if (const auto& groups = answer.synced_groups) {
        lookup.synced_groups.assign(groups->begin(), groups->end());
      }
      if (const auto& cut = answer.rolled_back) {
        lookup.rolled_back = {cut->offsets, cut->last_epoch, cut->next_epoch, cut->preserved};
      }
      if (answer.committed_at_stop) lookup.committed_at_stop = *answer.committed_at_stop;
      lookup.begun_at = answer.begun_at.value_or(kNoOffset);
      lookup.original_topic = answer.original_topic.value_or("");
      if (answer.written_within_ms >= 0) {
        lookup.written_within = absl::Milliseconds(*answer.written_within_ms);
      }
      lookups.emplace_back(std::move(lookup));
    }
  }
  return lookups;
}

absl::StatusOr<wire::AdminCarrier> PackHandoverLookup(const std::string& cluster_id) {
  return wire::Pack(wire::LookUpHandoverRequest{cluster_id});
}

absl::StatusOr<Handover> UnpackHandover(const std::optional<wire::AdminCarrier>& reply) {
  auto response = wire::UnpackResponse<wire::LookUpHandoverRequest>(reply);
  if (!response.ok()) return response.status();
  Handover handover{.took_over = response->took_over,
                    .lacks_group_configs = response->lacks_group_configs,
                    .agreed_quotas = response->agreed_quotas.value_or(std::vector<Quota>()),
                    .copies_quotas = response->copies_quotas.value_or(false)};
  std::erase_if(handover.agreed_quotas,
                [](const Quota& quota) { return !std::isfinite(quota.value); });
  for (auto& [acl] : response->revoked_acls) handover.revoked_acls.push_back(std::move(acl));
  for (auto& [acl] : response->copied_acls) handover.copied_acls.push_back(std::move(acl));
  for (auto& [name, settings] : response->topics) {
    Properties& unmatched = handover.unmatched_settings[name];
    for (const auto& [key, value] : settings) unmatched[key] = value.value_or("");
  }
  return handover;
}

absl::StatusOr<wire::AdminCarrier> PackConfirm(const ConfirmRequest& request) {
  wire::ConfirmRequest message{.token = request.token};
  for (const auto& [source, end] : request.partitions) {
    message.partitions.push_back({{source.partition.topic, source.partition.partition, end},
                                  source.topic_id,
                                  source.current_epoch});
  }
  return wire::Pack(message);
}

absl::StatusOr<ConfirmAnswer> UnpackConfirmAnswer(const std::optional<wire::AdminCarrier>& reply,
                                                  size_t count) {
  const auto response = wire::UnpackResponse<wire::ConfirmRequest>(reply);
  if (!response.ok()) return response.status();
  if (response->verdicts.size() != count) {
    return CorruptError("the source does not answer each confirmation");
  }
  ConfirmAnswer answer{response->version};
  for (const int8_t verdict : response->verdicts) {
    answer.verdicts.push_back(static_cast<ConfirmAnswer::Verdict>(verdict));
  }
  return answer;
}

}  // namespace kmirror
