// Which rows of a report are printed. A short report has them all.
#ifndef KMIRROR_CLI_OUTPUT_SELECTION_H_
#define KMIRROR_CLI_OUTPUT_SELECTION_H_

#include <algorithm>
#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/string_view.h"
#include "kmirror/cli/output/text.h"

namespace kmirror::cli {

// A report of more rows is long. It lists at most this many, unless all are asked for.
inline constexpr int64_t kShortReportRowsMax = 50;

enum class Detail : bool { kBrief, kAll };

enum class Attention : uint8_t { kNone, kNotable, kUrgent };

// It knows a row by its address, so the report must outlive it.
template <typename Row>
class Selection {
 public:
  template <typename Judge>
  Selection(std::vector<const Row*> rows, Judge attention_of, Detail detail)
      : count_(std::ssize(rows)), whole_(detail == Detail::kAll || !is_long()) {
    if (whole_) return;
    const auto judge = [&](const Row* row) -> Attention { return attention_of(*row); };
    std::erase_if(rows, [&](const Row* row) { return judge(row) == Attention::kNone; });
    std::ranges::stable_sort(rows, std::greater(), judge);
    needy_ = std::ssize(rows);
    shown_.insert(rows.begin(), rows.begin() + std::min(needy_, kShortReportRowsMax));
  }

  bool is_long() const { return count_ > kShortReportRowsMax; }
  bool Shows(const Row& row) const { return whole_ || shown_.contains(&row); }
  // Whether even the table's heading is left out.
  bool hides_all() const { return !whole_ && shown_.empty(); }

  // A line on what is left out, and that `flags` list it. Empty if nothing is.
  std::string Omissions(absl::string_view flags = "--all") const {
    if (whole_) return "";
    const std::string rest = absl::StrCat(flags, " lists all ", count_, ".");
    if (needy_ == 0) return Lines({"No partition needs attention. " + rest});
    const std::string part =
        needy_ > std::ssize(shown_) ? absl::StrCat(shown_.size(), " most urgent of the ") : "";
    return Lines({absl::StrCat("Listed: the ", part, Counted(needy_, "partition"),
                               " in need of attention. ", rest)});
  }

 private:
  int64_t count_;
  bool whole_;
  int64_t needy_ = 0;
  std::set<const Row*> shown_;
};

// For lines of which none matters more than another.
inline std::vector<std::string> Abridged(std::vector<std::string> lines, Detail detail) {
  const int64_t more = std::ssize(lines) - kShortReportRowsMax;
  if (more <= 0 || detail == Detail::kAll) return lines;
  lines.resize(kShortReportRowsMax);
  lines.push_back(absl::StrCat("... and ", more, " more. --all lists them."));
  return lines;
}

}  // namespace kmirror::cli

#endif  // KMIRROR_CLI_OUTPUT_SELECTION_H_
