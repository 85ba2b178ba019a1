// The reports, for people. Every result is whole lines, and safe on a terminal.
#ifndef KMIRROR_CLI_OUTPUT_TEXT_OUTPUT_H_
#define KMIRROR_CLI_OUTPUT_TEXT_OUTPUT_H_

#include <string>
#include <vector>

#include "kmirror/cli/output/reports.h"

namespace kmirror::cli {

std::string ToText(const Outcome& outcome);
std::string ToText(const StartReport& report);
std::string ToText(const DryRunReport& report);
std::string ToText(const StopReport& report);
std::string ToText(const StopDryRunReport& report);
std::string ToText(const VerifyReport& report);
std::string ToText(const SalvageReport& report);
std::string MirrorsText(const Mirrors& mirrors);

// The topic or partition that holds a drain up, or else "the mirror".
std::string SubjectOf(const wire::DrainObstacle& obstacle);

}  // namespace kmirror::cli

#endif  // KMIRROR_CLI_OUTPUT_TEXT_OUTPUT_H_
