#ifndef KMIRROR_INTERNAL_ENGINE_UNUSABLE_SOURCE_H_
#define KMIRROR_INTERNAL_ENGINE_UNUSABLE_SOURCE_H_

// Stands in for the client of a mirror whose settings cannot be used on this broker.
#include <string>
#include <utility>
#include <vector>

#include "kmirror/source_client.h"

namespace kmirror::internal {

// Every call fails with the cause, which so shows in the mirror's status. A stop still works.
class UnusableSource final : public SourceClient {
 public:
  explicit UnusableSource(const absl::Status& cause) : cause_(RetriableError(cause.message())) {}

  void DescribeCluster(DescribeClusterRequest /*request*/, Callback<SourceCluster> done) override {
    std::move(done)(cause_);
  }
  void Fetch(FetchRequest /*request*/, Callback<FetchResponse> done) override {
    std::move(done)(cause_);
  }
  void CloseChannel(FetchChannel /*channel*/) override {}
  void EndOffsetsForEpochs(BrokerId /*leader*/, std::vector<EpochQuery> /*queries*/,
                           BatchCallback<EpochEnd> done) override {
    std::move(done)(cause_);
  }
  void LogStartOffsets(BrokerId /*leader*/, std::vector<SourcePartition> /*partitions*/,
                       BatchCallback<Offset> done) override {
    std::move(done)(cause_);
  }
  void LookUpMirrors(MirrorLookupRequest /*request*/, BatchCallback<MirrorLookup> done) override {
    std::move(done)(cause_);
  }
  void DescribeTopicConfigs(std::vector<std::string> /*topics*/,
                            BatchCallback<Properties> done) override {
    std::move(done)(cause_);
  }
  void DescribeEffectiveTopicConfigs(std::vector<std::string> /*topics*/,
                                     BatchCallback<Properties> done) override {
    std::move(done)(cause_);
  }
  void LookUpHandover(std::string /*cluster_id*/, Callback<Handover> done) override {
    std::move(done)(cause_);
  }
  void ListGroups(Callback<GroupList> done) override { std::move(done)(cause_); }
  void FetchGroupOffsets(std::vector<Group> /*groups*/,
                         BatchCallback<std::vector<PartitionGroupOffset>> done) override {
    std::move(done)(cause_);
  }
  void DescribeAcls(Callback<std::vector<Acl>> done) override { std::move(done)(cause_); }

 private:
  absl::Status cause_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ENGINE_UNUSABLE_SOURCE_H_
