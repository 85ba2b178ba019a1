#include "kmirror/testkit/internal/cluster/source_server.h"

#include <algorithm>
#include <set>
#include <utility>

#include "kmirror/testkit/internal/cluster/cleanup/tier.h"
#include "kmirror/testkit/internal/cluster/coordinator_logs.h"
#include "kmirror/testkit/internal/cluster/network.h"
#include "kmirror/testkit/internal/log/batches.h"

namespace kmirror::testkit::model {
namespace {

// The committed batches from the one that holds `offset`.
std::span<const BatchPtr> Servable(const Log& log, Offset offset) {
  const std::span<const BatchPtr> batches = log.From(offset);
  const size_t uncommitted = log.From(log.committed_end()).size();
  return batches.first(batches.size() > uncommitted ? batches.size() - uncommitted : 0);
}

// Cuts at the limit, even inside a batch. Only the first partition with data may exceed it.
std::string ReadBytes(std::span<const BatchPtr> batches, int64_t limit, bool first_with_data) {
  std::string bytes;
  if (batches.empty()) return bytes;
  const int64_t first_size = std::ssize(batches.front()->bytes);
  if (first_size > limit && !first_with_data) return bytes;
  limit = std::max(limit, first_size);
  for (size_t i = 0; i < batches.size() && std::ssize(bytes) < limit; ++i) {
    bytes.append(batches[i]->bytes, 0, limit - bytes.size());
  }
  return bytes;
}

bool EndsInsideBatch(std::span<const BatchPtr> batches, size_t size) {
  size_t whole = 0;
  for (size_t i = 0; whole < size; ++i) whole += batches[i]->bytes.size();
  return whole != size;
}

Access AccessTo(const Cluster& cluster, const std::string& topic) {
  return IsCoordinatorTopic(topic) ? cluster.coordinator_topics : Access::kRead;
}

void CountOutcome(Environment& env, const FetchedPartition& answer) {
  if (answer.diverging_epoch) env.Count(Probe::kDivergingEpochServed);
  if (answer.error == ErrorCode::kOffsetOutOfRange) env.Count(Probe::kOutOfRangeServed);
}

// Those of one fetch. A read that is late or left out gives no batch, and no error.
class TierReads {
 public:
  TierReads(const Cluster& cluster, Micros max_wait) : cluster_(cluster), max_wait_(max_wait) {}

  bool Take() {
    const TierOptions& tier = cluster_.options().tier;
    if (std::exchange(asked_, true) && tier.one_partition_a_fetch) return false;
    const Micros needed = absl::ToInt64Microseconds(tier.read_time);
    const bool in_time = !cluster_.tier_down && needed <= max_wait_;
    time_ = in_time ? needed : max_wait_;
    if (in_time) cluster_.env().Count(Probe::kTierServed);
    return in_time;
  }

  Micros time() const { return time_; }

 private:
  const Cluster& cluster_;
  const Micros max_wait_;
  bool asked_ = false;
  Micros time_ = 0;
};

}  // namespace

bool SourceServer::modern() const {
  return process_.cluster().options().version == SourceVersion::kKafka4;
}

SourceLeader SourceServer::LeaderOf(Partition& partition) const {
  const Replica* leader = partition.leader();
  LeaderEpoch epoch = partition.epoch();
  const Replica* own = partition.ReplicaOn(process_.broker().id());
  if (own != nullptr && own->assigned && own->known_epoch.known()) {
    leader = own->known_leader;
    epoch = own->known_epoch;
  }
  if (process_.cluster().options().version == SourceVersion::kKafka21) epoch = kNoEpoch;
  if (leader == nullptr) return {kNoBroker, modern() ? epoch : kNoEpoch};
  return {BrokerId(leader->broker->id()), epoch};
}

BrokerId SourceServer::FollowerIn(BrokerId rack, Partition& partition) const {
  const Replica* replica = partition.ReplicaOn(rack.value());
  const bool serves = modern() && replica != nullptr && replica->assigned && replica->in_sync &&
                      replica != partition.leader() &&
                      LeaderOf(partition).epoch == partition.epoch();
  return serves ? rack : kNoBroker;
}

SourceCluster SourceServer::Describe(const DescribeClusterRequest& request, BrokerId rack) const {
  Cluster& cluster = process_.cluster();
  SourceCluster answer{.id = cluster.name()};
  const auto describe = [&](const std::string& name) {
    SourceTopic& described = answer.topics.emplace_back(SourceTopic{.name = name});
    const Topic* topic = cluster.FindTopic(name);
    if (AccessTo(cluster, name) == Access::kNone) {
      described.error = ErrorCode::kTopicAuthorizationFailed;
      return;
    }
    if (topic == nullptr) {
      described.error = ErrorCode::kUnknownTopicOrPartition;
      return;
    }
    if (modern()) described.id = topic->id;
    described.replicas = cluster.replicas();
    described.internal = IsCoordinatorTopic(name);
    for (Partition* partition : topic->partitions) {
      described.leaders.push_back(LeaderOf(*partition));
      if (rack.known()) described.nearer_followers.push_back(FollowerIn(rack, *partition));
    }
  };
  if (request.topics) {
    for (const std::string& name : *request.topics) describe(name);
  } else {
    for (const auto& [name, topic] : cluster.topics()) {
      if (AccessTo(cluster, name) != Access::kNone) describe(name);
    }
  }
  return answer;
}

SourceServer::Located SourceServer::Locate(const SourcePartition& source,
                                           bool followers_answer) const {
  if (AccessTo(process_.cluster(), source.partition.topic) == Access::kNone) {
    return {ErrorCode::kTopicAuthorizationFailed};
  }
  Partition* partition = process_.cluster().FindPartition(source.partition);
  if (modern() && source.topic_id.known()) {
    const Topic* topic = process_.cluster().FindTopic(source.partition.topic);
    if (topic == nullptr || topic->id != source.topic_id) return {ErrorCode::kUnknownTopicId};
  }
  if (partition == nullptr) return {ErrorCode::kUnknownTopicOrPartition};
  Replica* replica = partition->ReplicaOn(process_.broker().id());
  if (replica == nullptr || !replica->assigned) return {ErrorCode::kNotLeaderOrFollower, partition};
  if (source.current_epoch.known() && source.current_epoch != replica->known_epoch) {
    const bool old = source.current_epoch < replica->known_epoch;
    return {old ? ErrorCode::kFencedLeaderEpoch : ErrorCode::kUnknownLeaderEpoch, partition};
  }
  const bool answers_as_follower = followers_answer && replica->known_leader != nullptr;
  if (!replica->leading() && !answers_as_follower) {
    return {ErrorCode::kNotLeaderOrFollower, partition};
  }
  return {ErrorCode::kNone, partition, replica};
}

FetchedPartition SourceServer::Check(const PartitionFetch& fetch, const Replica*& replica) const {
  FetchedPartition answer{.partition = fetch.source.partition};
  if (AccessTo(process_.cluster(), answer.partition.topic) != Access::kRead) {
    answer.error = ErrorCode::kTopicAuthorizationFailed;
    return answer;
  }
  const Located found = Locate(fetch.source, /*followers_answer=*/modern());
  answer.error = found.error;
  if (found.error != ErrorCode::kNone) {
    const bool hints = found.error == ErrorCode::kNotLeaderOrFollower ||
                       found.error == ErrorCode::kFencedLeaderEpoch;
    if (hints && modern()) answer.leader_hint = LeaderOf(*found.partition);
    return answer;
  }
  const Log& log = found.replica->log;
  bool out_of_range = fetch.offset < log.start();
  if (modern() && fetch.last_fetched_epoch.known() && !out_of_range) {
    const EpochEnd end = found.partition->EndOfEpoch(*found.replica, fetch.last_fetched_epoch);
    out_of_range = !end.known();
    if (end.known() && (end.epoch < fetch.last_fetched_epoch || end.end < fetch.offset)) {
      answer.diverging_epoch = end;
    }
  }
  if (out_of_range || (!answer.diverging_epoch && fetch.offset > log.end())) {
    answer.error = ErrorCode::kOffsetOutOfRange;
    return answer;
  }
  answer.high_watermark = log.committed_end();
  answer.log_start = log.start();
  if (!answer.diverging_epoch) replica = found.replica;
  return answer;
}

absl::StatusOr<std::shared_ptr<SourceServer::Session>> SourceServer::OpenSession(
    FetchRequest& request) {
  if (request.session_epoch <= 0) {
    sessions_.erase(request.session_id);
    auto session = std::make_shared<Session>();
    session->Amend(request);
    if (request.session_epoch == 0) {
      session->id = static_cast<int32_t>(process_.cluster().network().NextNumber());
      sessions_[session->id] = session;
    }
    return session;
  }
  const auto found = sessions_.find(request.session_id);
  if (found == sessions_.end()) return KafkaError(ErrorCode::kFetchSessionIdNotFound);
  Session& session = *found->second;
  if (request.session_epoch != session.next_epoch) {
    return KafkaError(ErrorCode::kInvalidFetchSessionEpoch);
  }
  ++session.next_epoch;
  session.Amend(request);
  return found->second;
}

void SourceServer::Session::Amend(FetchRequest& request) {
  for (PartitionFetch& fetch : request.partitions) {
    const auto [place, is_new] = places.try_emplace(fetch.source.partition);
    if (is_new) place->second = partitions.emplace(partitions.end());
    place->second->fetch = std::move(fetch);
    place->second->replica = nullptr;
  }
  for (const SourcePartition& gone : request.forgotten) {
    if (const auto place = places.extract(gone.partition)) partitions.erase(place.mapped());
  }
}

bool SourceServer::Wanted::AtRest() const {
  if (replica == nullptr) return false;
  const Log& log = replica->log;
  return replica->assigned && replica->known_leader == known_leader &&
         replica->known_epoch == known_epoch && log.tip() == tip && log.start() == log_start &&
         log.committed_end() == high_watermark && log.end() == fetch.offset;
}

void SourceServer::Fetch(FetchRequest request, Callback<FetchResponse> done) {
  Environment& env = process_.env();
  const absl::StatusOr<std::shared_ptr<Session>> session = OpenSession(request);
  FetchResponse response{.error = ErrorCodeOf(session.status()), .checks_divergence = modern()};
  if (!session.ok()) return std::move(done)(std::move(response));
  if (request.session_epoch != 0 && env.random().Chance(env.faults().throttled)) {
    response.session_id = (*session)->id;
    response.throttle = absl::Milliseconds(env.random().Between(1, 300));
    return std::move(done)(std::move(response));
  }
  const Micros wait = absl::ToInt64Microseconds(request.max_wait);
  WaitingFetch fetch{++fetches_begun_,  *session,        request.session_epoch > 0,
                     request.max_bytes, std::move(done), wait};
  if (wait <= 0 || request.min_bytes <= 0 || HasNews(**session)) return Answer(std::move(fetch));
  env.scheduler().After(wait, process_.lane(), [this, number = fetch.number] {
    const auto found = std::ranges::find(waiting_, number, &WaitingFetch::number);
    if (found == waiting_.end()) return;
    WaitingFetch expired = std::move(*found);
    waiting_.erase(found);
    Answer(std::move(expired));
  });
  waiting_.push_back(std::move(fetch));
}

bool SourceServer::HasNews(const Session& session) const {
  return std::ranges::any_of(session.partitions, [this](const Wanted& wanted) {
    if (wanted.AtRest()) return false;
    const Replica* replica = nullptr;
    Check(wanted.fetch, replica);
    return replica == nullptr || !Servable(replica->log, wanted.fetch.offset).empty();
  });
}

bool SourceServer::IsInTier(const PartitionFetch& fetch, const Replica& replica) const {
  Cluster& cluster = process_.cluster();
  return cluster.capabilities().tiers_logs &&
         fetch.offset < LocalStart(*cluster.FindPartition(fetch.source.partition), replica.log);
}

void SourceServer::Answer(WaitingFetch fetch) {
  Environment& env = process_.env();
  FetchResponse response{
      .session_id = fetch.session->id, .checks_divergence = modern(), .checks_topic_id = modern()};
  int64_t served_bytes = 0;
  TierReads tier_reads(process_.cluster(), fetch.max_wait);
  std::list<Wanted>& partitions = fetch.session->partitions;
  std::list<Wanted> served;
  for (auto next = partitions.begin(); next != partitions.end();) {
    const auto place = next++;
    Wanted& wanted = *place;
    if (wanted.AtRest()) continue;
    const Replica* replica = nullptr;
    FetchedPartition answer = Check(wanted.fetch, replica);
    CountOutcome(env, answer);
    wanted.replica = replica;
    if (replica != nullptr) {
      wanted.known_leader = replica->known_leader;
      wanted.known_epoch = replica->known_epoch;
      wanted.tip = replica->log.tip();
      std::span<const BatchPtr> batches = Servable(replica->log, wanted.fetch.offset);
      if (IsInTier(wanted.fetch, *replica) && !tier_reads.Take()) batches = {};
      const int64_t limit =
          std::min<int64_t>(wanted.fetch.max_bytes, fetch.max_bytes - served_bytes);
      answer.batches = ReadBytes(batches, limit, served_bytes == 0);
      served_bytes += static_cast<int64_t>(answer.batches.size());
      if (!answer.batches.empty() && !replica->leading()) env.Count(Probe::kFollowerServed);
      if (EndsInsideBatch(batches, answer.batches.size())) env.Count(Probe::kPartialTailServed);
    }
    const bool has_data = !answer.batches.empty();
    const bool news = !fetch.incremental || replica == nullptr || has_data ||
                      answer.high_watermark != wanted.high_watermark ||
                      answer.log_start != wanted.log_start;
    wanted.high_watermark = answer.high_watermark;
    wanted.log_start = answer.log_start;
    if (news) response.partitions.push_back(std::move(answer));
    if (has_data) served.splice(served.end(), partitions, place);
  }
  // Those that got data go to the back, so that none starves.
  partitions.splice(partitions.end(), served);
  auto reply = [done = std::move(fetch.done), response = std::move(response)]() mutable {
    std::move(done)(std::move(response));
  };
  if (tier_reads.time() == 0) return reply();
  env.scheduler().After(tier_reads.time(), nullptr, std::move(reply));
}

void SourceServer::Poke() {
  if (poked_ || waiting_.empty()) return;
  poked_ = true;
  process_.env().scheduler().Post(process_.lane(), [this] {
    poked_ = false;
    for (WaitingFetch& fetch : std::exchange(waiting_, {})) {
      if (HasNews(*fetch.session)) {
        Answer(std::move(fetch));
      } else {
        waiting_.push_back(std::move(fetch));
      }
    }
  });
}

void SourceServer::Close() {
  for (WaitingFetch& fetch : std::exchange(waiting_, {})) {
    std::move(fetch.done)(RetriableError("the source closed the connection"));
  }
}

Result<EpochEnd> SourceServer::EndOffsetForEpoch(const EpochQuery& query) const {
  const Located found = Locate(query.source, /*followers_answer=*/false);
  if (found.error != ErrorCode::kNone) return KafkaError(found.error);
  const EpochEnd end = found.partition->EndOfEpoch(*found.replica, query.epoch);
  process_.env().Trace(process_.broker(), ' ', query.source.partition, " says that epoch ",
                       query.epoch, " ends as ", end);
  return end;
}

Result<Offset> SourceServer::LogStartOffset(const SourcePartition& source) const {
  const Located found = Locate(source, /*followers_answer=*/false);
  if (found.error != ErrorCode::kNone) return KafkaError(found.error);
  return found.replica->log.start();
}

Result<Offset> SourceServer::OffsetForTime(const TimeQuery& query) const {
  const Located found = Locate(query.source, /*followers_answer=*/false);
  if (found.error != ErrorCode::kNone) return KafkaError(found.error);
  const Log& log = found.replica->log;
  // As in Kafka, a transaction is open until its marker is committed.
  txn::ProducerTracker committed;
  for (const BatchPtr& batch : log.Below(log.committed_end())) committed.Apply(batch->header);
  const Offset stable =
      std::min(LastStableOffset(log), committed.LastStableOffset(log.committed_end()));
  if (query.timestamp_ms == kLatestTime) return stable;
  for (const BatchPtr& batch : log.Below(stable)) {
    if (batch->header.max_timestamp < query.timestamp_ms) continue;
    return std::max(batch->header.base_offset, log.start());
  }
  return kNoOffset;
}

std::map<std::string, int64_t> SourceServer::TopicSizes() const {
  std::map<std::string, int64_t> sizes;
  for (const Partition* partition : process_.cluster().partitions()) {
    int64_t& size = sizes[partition->id().topic];
    for (const BatchPtr& batch : partition->last_leader().log.batches()) size += batch->header.size;
  }
  return sizes;
}

Result<Properties> SourceServer::TopicConfig(const std::string& topic) const {
  const Topic* found = process_.cluster().FindTopic(topic);
  if (found == nullptr) return KafkaError(ErrorCode::kUnknownTopicOrPartition);
  if (process_.cluster().denies_configs) return KafkaError(ErrorCode::kTopicAuthorizationFailed);
  return found->config;
}

Result<Properties> SourceServer::EffectiveTopicConfig(const std::string& topic) const {
  if (Result<Properties> own = TopicConfig(topic); !own.ok()) return own;
  return process_.cluster().SettingsOf(*process_.cluster().FindTopic(topic));
}

std::vector<Group> SourceServer::Groups() const {
  std::set<std::string> ids;
  for (const Partition* partition : process_.cluster().partitions()) {
    for (const auto& [id, stored] : partition->group_offsets) ids.insert(id);
  }
  std::vector<Group> groups;
  groups.reserve(ids.size());
  for (const std::string& id : ids) groups.push_back({id});
  return groups;
}

std::vector<PartitionGroupOffset> SourceServer::GroupOffsets(const Group& group) const {
  std::vector<PartitionGroupOffset> offsets;
  for (const Partition* partition : process_.cluster().partitions()) {
    const auto found = partition->group_offsets.find(group.id);
    const bool committed = found != partition->group_offsets.end();
    const bool pending = partition->pending_offsets.contains(group.id);
    if ((!committed && !pending) || group.kind != Group::Kind::kConsumer) continue;
    offsets.push_back(
        {partition->id(), committed ? found->second.position : GroupOffset(), pending});
  }
  return offsets;
}

Result<Properties> SourceServer::GroupConfig(const std::string& group) const {
  if (!modern()) return UnsupportedError("the source has no group configs");
  return process_.cluster().group_configs[group];
}

}  // namespace kmirror::testkit::model
