#include "kmirror/testkit/loopback/cluster.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/adapters/disk/internal/files/try.h"
#include "kmirror/single_node_broker/tables/tables.h"
#include "kmirror/testkit/loopback/internal/logs.h"
#include "kmirror/testkit/loopback/internal/site.h"

namespace kmirror::testkit {

absl::StatusOr<LoopbackCluster> LoopbackCluster::Start(LoopbackOptions options) {
  TRY_ASSIGN(std::unique_ptr<model::Site> site, model::Site::Start(std::move(options)));
  return LoopbackCluster(std::move(site));
}

LoopbackCluster::LoopbackCluster(std::unique_ptr<model::Site> site) : site_(std::move(site)) {}
LoopbackCluster::LoopbackCluster(LoopbackCluster&&) noexcept = default;
LoopbackCluster& LoopbackCluster::operator=(LoopbackCluster&&) noexcept = default;
LoopbackCluster::~LoopbackCluster() = default;

const std::string& LoopbackCluster::name() const { return site_->name(); }

const std::string& LoopbackCluster::bootstrap_servers() const { return site_->address(); }

LoopbackMirror LoopbackCluster::MirrorOf(const LoopbackCluster& source) const {
  return {source.site_.get(), site_.get()};
}

absl::Status LoopbackCluster::CreateTopic(const std::string& topic, int32_t partitions) const {
  if (partitions < 1 || partitions > broker::kNewPartitionsMax) {
    return absl::InvalidArgumentError(absl::StrCat("a topic has 1 to ", broker::kNewPartitionsMax,
                                                   " partitions, not ", partitions));
  }
  return site_->Run([&](broker::Node& node) {
    return model::Await(node.store.metadata(), &disk::NodeMetadata::CreateTopic,
                        LocalTopic{.name = topic, .partition_count = partitions})
        .status();
  });
}

absl::StatusOr<Offset> LoopbackCluster::EndOffset(const TopicPartition& partition) const {
  return site_->Run([&](broker::Node& node) -> absl::StatusOr<Offset> {
    TRY_ASSIGN(const LogDescription log, model::DescribeLog(node, partition));
    return log.end;
  });
}

absl::StatusOr<Offset> LoopbackCluster::GroupOffset(const std::string& group,
                                                    const TopicPartition& partition) const {
  return site_->Run([&](broker::Node& node) -> absl::StatusOr<Offset> {
    TRY(model::FindLeadership(node, partition).status());
    const auto& rows = node.tables.offsets.rows();
    const auto row = rows.find({group, partition});
    return row == rows.end() ? kNoOffset : row->second.offset;
  });
}

void LoopbackCluster::Crash() const { site_->Crash(); }

absl::Status LoopbackCluster::Restart() const { return site_->Restart(); }

absl::Status LoopbackCluster::Elect(const TopicPartition& partition) const {
  return site_->Run([&](broker::Node& node) { return model::RaiseEpoch(node, partition); });
}

absl::StatusOr<Offset> LoopbackCluster::ElectUncleanly(const TopicPartition& partition,
                                                       Offset offset) const {
  // In one turn of the loop, so that no client reads or writes between the two steps.
  return site_->Run([&](broker::Node& node) -> absl::StatusOr<Offset> {
    TRY_ASSIGN(const Offset end, model::DropTail(node, partition, offset));
    TRY(model::RaiseEpoch(node, partition));
    return end;
  });
}

}  // namespace kmirror::testkit
