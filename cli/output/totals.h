// The sums with which a long report ends. They cover every partition, be it listed or not.
#ifndef KMIRROR_CLI_OUTPUT_TOTALS_H_
#define KMIRROR_CLI_OUTPUT_TOTALS_H_

#include <string>

#include "kmirror/cli/output/reports.h"

namespace kmirror::cli {

// Each is whole lines, and safe on a terminal.
std::string TotalsText(const Mirrors& mirrors);
std::string TotalsText(const StartReport& report);
std::string TotalsText(const StopReport& report);
std::string TotalsText(const RollbackTotals& rollback, bool done);
std::string TotalsText(const VerifyReport& report);
std::string TotalsText(const SalvageReport& report);

}  // namespace kmirror::cli

#endif  // KMIRROR_CLI_OUTPUT_TOTALS_H_
