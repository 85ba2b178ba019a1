#include "kmirror/internal/upkeep/follower_watch.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "kmirror/internal/alignment/clearance.h"

namespace kmirror::internal {
namespace {

constexpr absl::Duration kLeaderPollPeriod = absl::Seconds(1);
// How long the follower may hold back what the leader has committed.
constexpr absl::Duration kFollowerPatience = absl::Seconds(3);

}  // namespace

Task<> FollowerWatch::Watch() {
  // The leader's high watermark at `owed_since`.
  Offset owed;
  Instant owed_since;
  while (!feed_.ended()) {
    const Instant asked_at = partition_.mirror().Now();
    const Offset near_the_end = std::max(feed_.position().end, feed_.follower_end());
    const Result<Probe> leader = co_await partition_.source().GlanceAt(near_the_end);
    if (feed_.ended()) break;
    if (!leader.ok()) {
      feed_.End(leader.status());
    } else if (leader->out_of_range) {
      feed_.LeaveFollower(RetriableError("the source's leader lacks what its follower has"));
    } else if (!FollowerToRead(partition_, feed_.follower()).known()) {
      feed_.End(RetriableError("it is to be fetched from the source's leader"));
    } else if (feed_.position().end >= owed || feed_.follower_end() > feed_.position().end) {
      owed = leader->high_watermark;
      owed_since = asked_at;
    } else if (asked_at - owed_since >= kFollowerPatience) {
      feed_.LeaveFollower(RetriableError(
          absl::StrCat("the source's broker ", feed_.follower().value(), " is behind its leader")));
    }
    if (!feed_.ended()) feed_.NoteLeader(*leader, asked_at);
    CO_TRY(partition_.scope().Sleep(kLeaderPollPeriod));
  }
  co_return absl::OkStatus();
}

}  // namespace kmirror::internal
