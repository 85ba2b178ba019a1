#include "kmirror/cli/output/totals.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kmirror/cli/output/text.h"

namespace kmirror::cli {
namespace {

using wire::DescribedPartition;

// One figure of many partitions. It never passes for that of all while some are unknown.
class Tally {
 public:
  // Negative if it is unknown.
  void Add(int64_t value) {
    if (value < 0) {
      ++unknown_;
      return;
    }
    ++known_;
    sum_ += value;
    highest_ = std::max(highest_, value);
  }

  bool empty() const { return known_ + unknown_ == 0; }
  std::string Sum(absl::string_view noun) const { return Qualified(Counted(sum_, noun)); }
  std::string Longest() const { return Qualified("up to " + MillisText(highest_)); }

 private:
  std::string Qualified(const std::string& figure) const {
    if (known_ == 0) return "unknown";
    if (unknown_ == 0) return figure;
    return absl::StrCat(figure, ", and unknown for ", Counted(unknown_, "partition"));
  }

  int64_t known_ = 0;
  int64_t unknown_ = 0;
  int64_t sum_ = 0;
  int64_t highest_ = 0;
};

std::string MirrorTotals(const wire::DescribedMirror& mirror) {
  int64_t partitions = 0;
  std::map<std::string, int64_t> in_state;
  Tally lag;
  Tally lag_ms;
  ForEachPartition(mirror, [&](const auto& /*topic*/, const DescribedPartition& each) {
    ++partitions;
    ++in_state[each.state];
    if (each.state == "STOPPED") return;
    lag.Add(each.lag);
    lag_ms.Add(each.lag_ms);
  });
  std::string line =
      absl::StrCat("Total of ", mirror.mirror_name, ": ", Counted(partitions, "partition"));
  for (const auto& [state, count] : in_state) absl::StrAppend(&line, ", ", count, " ", state);
  if (lag.empty()) return line + ".";
  return absl::StrCat(line, ". Lag: ", lag.Sum("offset"), ". Lag time: ", lag_ms.Longest(), ".");
}

}  // namespace

std::string TotalsText(const Mirrors& mirrors) {
  std::vector<std::string> lines;
  std::ranges::transform(mirrors, std::back_inserter(lines), MirrorTotals);
  return Lines(lines);
}

std::string TotalsText(const StartReport& report) {
  int64_t partitions = 0;
  int64_t aligned = 0;
  int64_t cut = 0;
  int64_t set_aside = 0;
  ForEachPartition(report.mirror, [&](const auto& /*topic*/, const DescribedPartition& each) {
    ++partitions;
    if (!each.aligned) return;
    ++aligned;
    cut += each.cut.value_or(OffsetRange()).size();
    set_aside += each.set_aside.value_or(OffsetRange()).size();
  });
  return Lines({absl::StrCat("Total: ", Counted(partitions, "partition"), ", ", aligned,
                             " aligned. In those it truncated ", Counted(cut, "offset"),
                             " and set aside ", set_aside, ".")});
}

std::string TotalsText(const StopReport& report) {
  int64_t partitions = 0;
  int64_t writable = 0;
  int64_t torn = 0;
  Tally lag;
  Tally lag_age;
  Tally aborted;
  Tally clamped;
  Tally offsets_age;
  ForEachPartition(report.mirror, [&](const auto& /*topic*/, const DescribedPartition& each) {
    const wire::DescribedStop stop = StopOf(each);
    ++partitions;
    writable += each.writable ? 1 : 0;
    torn += std::ranges::count_if(stop.aborted, MayBeTorn);
    lag.Add(stop.lag);
    lag_age.Add(stop.lag_age_ms);
    aborted.Add(stop.aborted_count);
    clamped.Add(stop.clamped_count);
    offsets_age.Add(stop.offsets_age_ms);
  });
  return Lines(
      {absl::StrCat("Total: ", Counted(partitions, "partition"), ", ", writable, " writable."),
       absl::StrCat("Last known lag: ", lag.Sum("offset"), ". Its age: ", lag_age.Longest(), "."),
       absl::StrCat("Aborted: ", aborted.Sum("transaction"), ".",
                    torn == 0 ? "" : absl::StrCat(" At least ", torn, " may be torn.")),
       absl::StrCat("Clamped: ", clamped.Sum("group offset"),
                    ". Age of the group offsets: ", offsets_age.Longest(), ".")});
}

std::string TotalsText(const RollbackTotals& rollback, bool done) {
  int64_t offsets = 0;
  for (const auto& [id, range] : rollback.truncated) offsets += range.size();
  return Lines({absl::StrCat(done ? "In all it truncated " : "In all it would truncate ",
                             Counted(offsets, "offset"), " of ",
                             Counted(std::ssize(rollback.truncated), "partition"), ".")});
}

std::string TotalsText(const VerifyReport& report) {
  int64_t same = 0;
  int64_t compacted = 0;
  int64_t uncopied = 0;
  std::map<audit::Verdict, int64_t> verdicts;
  for (const auto& [partition, result] : report.partitions) {
    ++verdicts[result.verdict];
    same += result.same_records;
    compacted += result.compacted_records;
    if (result.verdict == audit::Verdict::kSame) uncopied += NotYetCopied(result).size();
  }
  return Lines({absl::StrCat("Total: ", Counted(same, "record"), " the same, ", compacted,
                             " compacted, ", Counted(uncopied, "offset"), " not yet copied. ",
                             Counted(verdicts[audit::Verdict::kDifferent], "partition"),
                             " different, ", verdicts[audit::Verdict::kUndecided], " undecided.")});
}

std::string TotalsText(const SalvageReport& report) {
  int64_t set_aside = 0;
  int64_t bytes = 0;
  for (const SalvageReport::Tail& each : report.tails) {
    set_aside += each.described.set_aside() ? 1 : 0;
    bytes += std::max<int64_t>(each.described.bytes, 0);
  }
  return Lines({absl::StrCat("Total: ", Counted(std::ssize(report.tails), "backup"), " of ",
                             BytesText(bytes), ", ", set_aside, " of them set-aside.")});
}

}  // namespace kmirror::cli
