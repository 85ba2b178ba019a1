// The reports, for people. Every result is whole lines, and safe on a terminal.
#ifndef KMIRROR_CLI_OUTPUT_TEXT_OUTPUT_H_
#define KMIRROR_CLI_OUTPUT_TEXT_OUTPUT_H_

#include <string>
#include <vector>

#include "kmirror/cli/output/reports.h"
#include "kmirror/cli/output/selection.h"

namespace kmirror::cli {

std::string ToText(const Outcome& outcome);
std::string ToText(const StartReport& report, Detail detail = Detail::kBrief);
std::string ToText(const DryRunReport& report, Detail detail = Detail::kBrief);
std::string ToText(const StopReport& report, Detail detail = Detail::kBrief);
std::string ToText(const StopDryRunReport& report, Detail detail = Detail::kBrief);
std::string ToText(const VerifyReport& report, Detail detail = Detail::kBrief);
std::string ToText(const SalvageReport& report);
std::string MirrorsText(const Mirrors& mirrors);

// The topic or partition that holds a drain up, or else "the mirror".
std::string SubjectOf(const wire::DrainObstacle& obstacle);

}  // namespace kmirror::cli

#endif  // KMIRROR_CLI_OUTPUT_TEXT_OUTPUT_H_
