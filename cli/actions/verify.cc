#include "kmirror/audit/verify.h"

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "kmirror/cli/actions/actions.h"
#include "kmirror/cli/actions/topic_filter.h"
#include "kmirror/cli/output/text.h"

namespace kmirror::cli {
namespace {

absl::StatusOr<std::vector<TopicPartition>> SelectPartitions(Session& session) {
  const absl::StatusOr<TopicFilter> filter = TopicFilter::Create(session.options().topics);
  if (!filter.ok()) return filter.status();
  auto description = session.DescribeMirrors();
  if (!description.ok()) return description.status();
  if (absl::Status found = filter->Apply(description->mirrors); !found.ok()) return found;
  std::vector<TopicPartition> partitions;
  for (const wire::DescribedMirror& mirror : description->mirrors) {
    for (const wire::DescribedTopic& topic : mirror.topics) {
      if (topic.partitions.empty()) {
        session.Fail(absl::StrCat("topic '", topic.topic_name, "': there is no local topic"));
      }
      for (const wire::DescribedPartition& partition : topic.partitions) {
        partitions.push_back({topic.topic_name, partition.partition_index});
      }
    }
  }
  // A typing mistake must not pass for a sound copy.
  if (partitions.empty()) return absl::NotFoundError("there is no partition to verify");
  return partitions;
}

std::string Position(const audit::Verification& so_far) {
  return absl::StrCat(": at offset ", NumberText(so_far.compared.end.value()), " of ",
                      NumberText(so_far.copy.end.value()), ", ", BytesText(so_far.bytes), " read");
}

VerifyReport VerifyEach(const Session& session, const std::vector<TopicPartition>& partitions) {
  // Once the cluster itself is out of reach, the other partitions need not each find that out.
  absl::Status last_send;
  audit::Channel channel = session.Channel();
  channel.send = [&last_send, send = channel.send](wire::AdminCarrier request) {
    absl::StatusOr<wire::AdminCarrier> reply = send(std::move(request));
    if (!client::IsTransient(reply.status())) last_send = reply.status();
    return reply;
  };
  Progress progress = session.NewProgress();
  VerifyReport report{.mirror = *session.options().mirror};
  for (const TopicPartition& partition : partitions) {
    const std::string label =
        absl::StrCat("verifying ", partition.ToString(), " (", report.partitions.size() + 1, " of ",
                     partitions.size(), ")");
    audit::Verification so_far;
    const auto show = [&](const audit::Verification& figures) {
      so_far = figures;
      progress.Show(label + Position(figures));
    };
    const absl::StatusOr<audit::Verification> result =
        last_send.ok() ? audit::Verify(channel, report.mirror, partition, show) : last_send;
    so_far.verdict = audit::Verdict::kUndecided;
    so_far.reason = std::string(result.status().message());
    report.partitions.push_back({partition, result.value_or(so_far)});
  }
  return report;
}

}  // namespace

absl::Status Verify(Session& session) {
  const absl::StatusOr<std::vector<TopicPartition>> partitions = SelectPartitions(session);
  if (!partitions.ok()) return partitions.status();
  const VerifyReport report = VerifyEach(session, *partitions);
  session.Print(report);
  for (const auto& [partition, result] : report.partitions) {
    if (result.verdict == audit::Verdict::kSame) continue;
    session.Fail(absl::StrCat(partition.ToString(),
                              result.verdict == audit::Verdict::kDifferent
                                  ? absl::StrCat(" differs at offset ", result.difference.value())
                                  : " is not verified",
                              ": ", result.reason));
  }
  return absl::OkStatus();
}

}  // namespace kmirror::cli
