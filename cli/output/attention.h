// Which partitions of a long report need the operator's attention. docs/cli.md has the same rules.
#ifndef KMIRROR_CLI_OUTPUT_ATTENTION_H_
#define KMIRROR_CLI_OUTPUT_ATTENTION_H_

#include "kmirror/cli/output/reports.h"
#include "kmirror/cli/output/selection.h"

namespace kmirror::cli {

Selection<wire::DescribedPartition> Select(const Description& description, Detail detail);
Selection<wire::DescribedPartition> Select(const StartReport& report, Detail detail);
Selection<wire::DescribedPartition> Select(const StopReport& report, Detail detail);
Selection<wire::PlannedPartition> Select(const DryRunReport& report, Detail detail);
Selection<VerifiedPartition> Select(const VerifyReport& report, Detail detail);

}  // namespace kmirror::cli

#endif  // KMIRROR_CLI_OUTPUT_ATTENTION_H_
