#include "kmirror/adapters/client/internal/queries/group_queries.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kmirror/adapters/client/internal/errors.h"
#include "kmirror/adapters/client/internal/queries/batches.h"
#include "kmirror/adapters/client/internal/queries/copy_budget.h"
#include "kmirror/wire/internal/protocol/group_offsets.h"

namespace kmirror::client::internal {
namespace {

constexpr int16_t kStableOffsetFetch = 7;
constexpr int16_t kBatchedOffsetFetch = 8;
constexpr size_t kGroupsPerFetch = 50;
// How many partitions without an offset one call asks about, over all its groups.
constexpr size_t kNamedPartitionsMax = 5000;

using NamedTopics = std::vector<wire::OffsetFetchRequest::Topic>;

// By group id. Unset asks for all that the group has.
using Questions = std::map<std::string, std::optional<NamedTopics>>;
using GroupAnswers = std::map<std::string, Result<GroupOffsets>>;

enum class Stability : bool { kLastCommitted, kStable };

// How each kind of group is asked for its offsets, and answers.
struct ConsumerGroups {
  using Request = wire::OffsetFetchRequest;
  using Response = wire::OffsetFetchResponse;

  static bool Batched(const Connection& connection) {
    return connection.VersionOf(Request::kApi) >= kBatchedOffsetFetch;
  }
  static Request ToWire(const std::vector<std::string>& ids, const Questions& questions,
                        Stability stability) {
    Request request{.group_id = ids[0],
                    .topics = questions.at(ids[0]),
                    .require_stable = stability == Stability::kStable};
    for (const std::string& id : ids) request.groups.push_back({id, questions.at(id)});
    return request;
  }
  static void Normalize(const std::string& only_id, Response& response) {
    response.groups.push_back({only_id, std::move(response.topics), response.error_code});
  }
  static const std::string& Name(const Response::Topic& topic) { return topic.name; }
  static GroupOffset FromWire(const Response::Partition& partition) {
    return {partition.committed_offset, partition.committed_leader_epoch, partition.metadata};
  }
};

struct ShareGroups {
  using Request = wire::DescribeShareGroupOffsetsRequest;
  using Response = wire::DescribeShareGroupOffsetsResponse;

  static bool Batched(const Connection&) { return true; }
  static Request ToWire(const std::vector<std::string>& ids, const Questions&, Stability) {
    Request request;
    for (const std::string& id : ids) request.groups.push_back({.group_id = id});
    return request;
  }
  static void Normalize(const std::string&, Response&) {}
  static const std::string& Name(const Response::Topic& topic) { return topic.topic_name; }
  // Its epoch is the leader's when the state was written, not that of a record.
  static GroupOffset FromWire(const Response::Partition& partition) {
    return {.offset = partition.start_offset};
  }
};

std::string About(const Address& broker, const std::string& group) {
  return absl::StrCat(broker.ToString(), ": group ", OneLine(group));
}

// The engine would take these two kinds for a group that has no offsets to sync.
absl::Status PartitionError(const std::string& about, const TopicPartition& id, ErrorCode code) {
  const absl::Status error = BrokerError(absl::StrCat(about, ", ", OneLine(id.ToString())), code);
  return absl::IsNotFound(error) || IsUnsupported(error) ? RetriableError(error.message()) : error;
}

// A partition that is unstable comes without its offset.
template <typename Kind>
Result<GroupOffsets> OffsetsOf(const Address& broker, const typename Kind::Response::Group& group,
                               Stability stability, CopyBudget& budget) {
  GroupOffsets offsets;
  if (group.error_code == ErrorCode::kGroupIdNotFound) return offsets;
  if (group.error_code != ErrorCode::kNone) {
    return BrokerError(About(broker, group.group_id), group.error_code);
  }
  for (const auto& topic : group.topics) {
    const std::string& name = Kind::Name(topic);
    absl::Status fits = budget.Take<PartitionGroupOffset>(name, topic.partitions.size());
    if (!fits.ok()) return fits;
    for (const auto& partition : topic.partitions) {
      TopicPartition id{name, partition.partition_index};
      const ErrorCode error = partition.error_code;
      if (error == ErrorCode::kUnstableOffsetCommit && stability == Stability::kStable) {
        offsets.push_back({.partition = std::move(id), .unstable = true});
      } else if (error != ErrorCode::kNone) {
        return PartitionError(About(broker, group.group_id), id, error);
      } else if (GroupOffset position = Kind::FromWire(partition); position.offset.known()) {
        offsets.push_back({std::move(id), std::move(position)});
      }
    }
  }
  return offsets;
}

// Answers every question, if only with an error.
template <typename Kind>
Task<> AskCoordinator(Connection& connection, const Questions& questions, Stability stability,
                      GroupAnswers& answers) {
  std::vector<std::string> ids;
  const absl::Status missing = RetriableError("the source's response leaves the group out");
  for (const auto& [id, topics] : questions) {
    ids.push_back(id);
    answers.insert_or_assign(id, missing);
  }
  const bool batched = Kind::Batched(connection);
  const auto batches = InBatches(ids, batched ? kGroupsPerFetch : 1);
  std::vector<Awaited<typename Kind::Response>> responses;
  responses.reserve(batches.size());
  for (const std::vector<std::string>& batch : batches) {
    responses.push_back(connection.Send(Kind::ToWire(batch, questions, stability)));
  }
  for (size_t i = 0; i < batches.size(); ++i) {
    absl::StatusOr<typename Kind::Response> response = co_await std::move(responses[i]);
    if (!response.ok()) {
      for (const std::string& id : batches[i]) answers.at(id) = response.status();
      continue;
    }
    if (!batched) Kind::Normalize(batches[i][0], *response);
    CopyBudget budget(connection.address());
    for (const auto& group : response->groups) {
      if (!std::ranges::binary_search(batches[i], group.group_id)) continue;
      answers.at(group.group_id) = OffsetsOf<Kind>(connection.address(), group, stability, budget);
    }
  }
  co_return absl::OkStatus();
}

// Puts the last committed offsets in place of the `stable` ones, and keeps the marks.
Result<GroupOffsets> WithMarksOf(const GroupOffsets& stable, Result<GroupOffsets> committed) {
  if (!committed.ok()) return committed;
  std::set<TopicPartition> unstable;
  for (const PartitionGroupOffset& offset : stable) {
    if (offset.unstable) unstable.insert(offset.partition);
  }
  for (PartitionGroupOffset& offset : *committed) {
    offset.unstable = unstable.erase(offset.partition) > 0;
  }
  for (const TopicPartition& id : unstable) committed->push_back({id, {}, true});
  return committed;
}

// Kafka lists only the partitions in which a group has committed. One whose first commit is still
// in a transaction shows only if it is named, so this picks the ones to name.
class FirstCommits {
 public:
  FirstCommits(PartitionCounts topics, size_t group_count) : topics_(std::move(topics)) {
    for (const auto& [name, count] : topics_) partition_count_ += count;
    affords_all_ = partition_count_ * group_count <= left_;
  }

  // If not every group can be asked about every topic, one that has offsets is asked about its own.
  NamedTopics Pick(const GroupOffsets& offsets) {
    std::map<absl::string_view, std::vector<int32_t>> held;
    for (const auto& offset : offsets) {
      held[offset.partition.topic].push_back(offset.partition.partition);
    }
    if (affords_all_ || (offsets.empty() && partition_count_ <= left_)) {
      for (const auto& [name, count] : topics_) held.try_emplace(name);
    }
    NamedTopics named;
    for (auto& [name, indexes] : held) {
      const auto topic = topics_.find(name);
      if (topic == topics_.end() || topic->second > left_ + indexes.size()) continue;
      std::ranges::sort(indexes);
      std::vector<int32_t> lacking;
      for (int32_t i = 0; std::cmp_less(i, topic->second) && lacking.size() < left_; ++i) {
        if (!std::ranges::binary_search(indexes, i)) lacking.push_back(i);
      }
      left_ -= lacking.size();
      if (!lacking.empty()) named.push_back({topic->first, std::move(lacking)});
    }
    return named;
  }

 private:
  const PartitionCounts topics_;
  size_t partition_count_ = 0;
  size_t left_ = kNamedPartitionsMax;
  bool affords_all_ = false;
};

// The groups of one coordinator.
class CoordinatorQuery {
 public:
  explicit CoordinatorQuery(ConnectionPtr connection) : connection_(std::move(connection)) {}

  void Add(const Group& group) { questions_[group.kind].try_emplace(group.id); }
  const Result<GroupOffsets>& Answer(const Group& group) const {
    return answers_.at(group.kind).at(group.id);
  }

  void Start(Cluster& cluster, FirstCommits& first_commits) {
    task_ = RunAndTell(cluster, first_commits);
    task_.Start();
  }
  Future<absl::Status> Done() const { return done_.future(); }

 private:
  using enum Group::Kind;

  Task<> RunAndTell(Cluster& cluster, FirstCommits& first_commits) {
    const absl::Status status = co_await Run(cluster, first_commits);
    // From a task of its own, since the waiter destroys this one.
    cluster.executor().Post([done = done_, status] { done.Set(status); });
    co_return status;
  }

  Task<> Run(Cluster& cluster, FirstCommits& first_commits) {
    // A connection that fails this is closed, and fails its own groups' requests.
    (co_await cluster.Check(connection_)).IgnoreError();
    CO_TRY(AskCoordinator<ConsumerGroups>(*connection_, questions_[kConsumer], Stability::kStable,
                                          answers_[kConsumer]));
    CO_TRY(ReadAgainWhereInDoubt());
    if (connection_->VersionOf(wire::kOffsetFetchApi) >= kStableOffsetFetch) {
      CO_TRY(FindFirstCommits(first_commits));
    }
    co_return co_await AskCoordinator<ShareGroups>(*connection_, questions_[kShare],
                                                   Stability::kLastCommitted, answers_[kShare]);
  }

  // A stable read hides the last committed offset behind a transaction's. And before Kafka 4.0, a
  // coordinator that gives a group up in the middle of a request answers that it has no offsets.
  Task<> ReadAgainWhereInDoubt() {
    Questions again;
    for (const auto& [id, offsets] : answers_[kConsumer]) {
      if (!offsets.ok()) continue;
      if (offsets->empty() || std::ranges::any_of(*offsets, &PartitionGroupOffset::unstable)) {
        again.try_emplace(id);
      }
    }
    GroupAnswers committed;
    CO_TRY(
        AskCoordinator<ConsumerGroups>(*connection_, again, Stability::kLastCommitted, committed));
    for (auto& [id, offsets] : committed) {
      Result<GroupOffsets>& answer = answers_[kConsumer].at(id);
      answer = WithMarksOf(*answer, std::move(offsets));
    }
    co_return absl::OkStatus();
  }

  Task<> FindFirstCommits(FirstCommits& first_commits) {
    Questions named;
    for (const auto& [id, offsets] : answers_[kConsumer]) {
      if (!offsets.ok()) continue;
      if (NamedTopics topics = first_commits.Pick(*offsets); !topics.empty()) {
        named.emplace(id, std::move(topics));
      }
    }
    GroupAnswers found;
    CO_TRY(AskCoordinator<ConsumerGroups>(*connection_, named, Stability::kStable, found));
    for (const auto& [id, more] : found) {
      Result<GroupOffsets>& answer = answers_[kConsumer].at(id);
      if (!more.ok()) {
        answer = more.status();
        continue;
      }
      std::set<TopicPartition> known;
      for (const PartitionGroupOffset& offset : *answer) known.insert(offset.partition);
      for (const PartitionGroupOffset& offset : *more) {
        if (known.insert(offset.partition).second) answer->push_back(offset);
      }
    }
    co_return absl::OkStatus();
  }

  const ConnectionPtr connection_;
  std::map<Group::Kind, Questions> questions_;
  std::map<Group::Kind, GroupAnswers> answers_;
  Promise<absl::Status> done_;
  Task<> task_;
};

}  // namespace

Task<std::vector<Result<GroupOffsets>>> FetchGroupOffsets(Cluster& cluster,
                                                          GroupDirectory& directory,
                                                          std::vector<Group> groups) {
  CO_ASSIGN(const std::vector<Result<Address>> coordinators, directory.Locate(groups));
  FirstCommits first_commits(cluster.named_topics(), groups.size());
  std::map<Address, CoordinatorQuery> queries;
  for (size_t i = 0; i < groups.size(); ++i) {
    if (!coordinators[i].ok()) continue;
    const Address& address = *coordinators[i];
    if (!queries.contains(address)) {
      queries.try_emplace(address, cluster.Open(address, Cluster::Lane::kSync));
    }
    queries.at(address).Add(groups[i]);
  }
  for (auto& [address, query] : queries) query.Start(cluster, first_commits);
  for (const auto& [address, query] : queries) {
    CO_TRY(query.Done());
  }
  std::vector<Result<GroupOffsets>> answers;
  answers.reserve(groups.size());
  for (size_t i = 0; i < groups.size(); ++i) {
    answers.push_back(coordinators[i].ok() ? queries.at(*coordinators[i]).Answer(groups[i])
                                           : coordinators[i].status());
    if (IsRetriable(answers.back().status())) directory.Doubt(groups[i]);
  }
  co_return std::move(answers);
}

}  // namespace kmirror::client::internal
