// The state of mirrors and their partitions, for people.
#ifndef KMIRROR_CLI_OUTPUT_DESCRIBE_TEXT_H_
#define KMIRROR_CLI_OUTPUT_DESCRIBE_TEXT_H_

#include <cstddef>
#include <string>
#include <vector>

#include "kmirror/cli/output/reports.h"
#include "kmirror/cli/output/selection.h"
#include "kmirror/cli/output/table.h"
#include "kmirror/cli/output/text.h"

namespace kmirror::cli {

// The KIP's widths.
inline constexpr Table::Column kMirrorColumn = {"MIRROR", 30, true};

// These three are whole lines, and safe on a terminal.
std::string DescribeText(const Description& description, Detail detail = Detail::kBrief);
std::string FailureTable(const Mirrors& mirrors);
// The table does without the two offsets if it would not fit in `columns`.
std::string WatchText(const WatchReport& report, size_t columns, Detail detail);

// What the columns have no room for, a line each. Partitions with the same news share a line.
// With a `selection`, it leaves out the lines that are about none of the partitions shown.
std::vector<std::string> PartitionNotes(
    const wire::DescribedMirror& mirror,
    const Selection<wire::DescribedPartition>* selection = nullptr);
// The same for the cluster, and for each mirror as a whole.
std::vector<std::string> Warnings(const Description& description);
// One line for each mirror with topics that do not exist here. PartitionNotes() has them too.
std::vector<std::string> AbsentTopics(const Mirrors& mirrors);

// Whether PartitionNotes() has anything on it.
bool HasNews(const wire::DescribedPartition& partition);

// "100-499", with both ends included, or "-" if it is empty.
std::string RangeText(const OffsetRange& range);

}  // namespace kmirror::cli

#endif  // KMIRROR_CLI_OUTPUT_DESCRIBE_TEXT_H_
