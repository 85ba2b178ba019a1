#ifndef KMIRROR_INTERNAL_ENGINE_PARTITION_LEADER_H_
#define KMIRROR_INTERNAL_ENGINE_PARTITION_LEADER_H_

// Drives one partition through its states, for as long as this engine leads it.
#include <cstdint>
#include <memory>
#include <optional>

#include "absl/functional/any_invocable.h"
#include "kmirror/internal/engine/wait_log.h"
#include "kmirror/internal/engine/waves.h"
#include "kmirror/internal/fetch/feed.h"
#include "kmirror/internal/partition/partition.h"
#include "kmirror/internal/rollback/witness.h"
#include "kmirror/internal/upkeep/group_sync.h"
#include "kmirror/internal/upkeep/stray_watch.h"
#include "kmirror/internal/upkeep/upkeep.h"
#include "kmirror/status.h"

namespace kmirror::internal {

// It stores a state, then runs that state's action. Any news cancels whatever is running, and it
// begins again from the stored record, just as another leader would. So there is one way to
// recover, and every event takes it.
class PartitionLeader final : private Feed::Listener {
 public:
  class Helpers {
   public:
    virtual ~Helpers() = default;

    virtual Fetcher& FetcherFor(BrokerId leader, const TopicPartition& partition) = 0;
    virtual GroupSync& group_sync() = 0;
    virtual WaitLog& wait_log() = 0;
    virtual Waves& waves() = 0;
  };

  // It does nothing before Restart().
  PartitionLeader(MirrorContext& mirror, Helpers& helpers, Leadership leadership);

  const Leadership& leadership() const { return partition_.leadership(); }
  void Cancel();
  void Restart(LeaderEpoch epoch);
  // The same for news of its topic. One that is being fetched goes on until its turn, just as if
  // the news had come later.
  void Restart();
  void OnCommitted(Offset committed_end);
  void OnRefreshInterval();
  // So that the next round of group sync is not put off.
  void ExpireGroupOffsets() { partition_.groups().Expire(); }

  const Partition& partition() const { return partition_; }
  // Whether the offsets that the host holds are the mirror's to keep.
  bool KeepsGroups() const;
  // See TakeListing(). It then commits whatever the listing has shown to be due.
  absl::StatusOr<GroupCommit> TakeGroupListing(HostCalls::GroupResult listing);
  // Null unless the partition is being fetched.
  Upkeep* upkeep() const { return steady_ ? &steady_->upkeep : nullptr; }
  PartitionStatus Status() const;
  // See Upkeep::CheckDrained().
  void CheckDrained(DrainQuestion question, Callback<DrainStanding> done);
  // The partition is then checked, and fetched again.
  void EndFeed(absl::string_view why);
  void Testify(const wire::ReadRunsRequest& request, wire::ReadRunsResponse::Partition& answer);

 private:
  enum class Then : bool { kGoOn, kRest };

  struct Steady {
    Steady(Partition& partition, Fetcher& fetcher, const Clearance& clearance,
           Feed::Listener& listener, GroupSync& group_sync)
        : feed(partition, fetcher, clearance, listener), upkeep(partition, feed, group_sync) {}

    Feed feed;
    Upkeep upkeep;
  };

  void Begin();
  Task<> Run(absl::Status setback);
  Task<> Watch();
  void BumpIfDue();
  Task<> Bump();
  Task<> Handle(absl::Status setback);
  bool CanFail() const;
  Task<> Fail(absl::Status why);
  Task<Then> Step();
  Task<> Claim();
  Task<> Obey(state::Trigger request);
  Task<> Act();
  Task<> Fence();
  Task<Then> StartFeed();
  Task<Then> AwaitRetry();

  void OnFeedProgress() override;
  void OnFeedEnded(absl::Status why) override;

  Helpers& helpers_;
  Partition partition_;
  Waves::Turn turn_{helpers_.waves(), [this] { Begin(); }};
  bool claimed_ = false;
  bool groups_clamped_ = false;
  // The last action was a stop, so the log is known to end in its reset.
  bool just_sealed_ = false;
  // A terminal failure that has yet to be stored. Its evidence may be gone by the next try.
  absl::Status verdict_;
  // Setbacks since the last progress.
  int32_t setbacks_ = 0;
  // See Feed::next_epoch().
  std::optional<LeaderEpoch> next_epoch_;
  // The source's leader epoch during the last feed.
  LeaderEpoch fed_under_;
  std::unique_ptr<Steady> steady_;
  Witness witness_{partition_};
  StrayWatch strays_{partition_};
  Task<> bump_;
  Task<> uploads_after_stop_;
  Task<> action_;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ENGINE_PARTITION_LEADER_H_
