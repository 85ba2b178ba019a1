// Switchovers and synchronous mirroring, for people.
#ifndef KMIRROR_CLI_OUTPUT_ZERO_LOSS_TEXT_H_
#define KMIRROR_CLI_OUTPUT_ZERO_LOSS_TEXT_H_

#include <string>
#include <vector>

#include "kmirror/cli/output/reports.h"

namespace kmirror::cli {

std::string ToText(const SwitchoverReport& report);
std::string ToText(const ClaimReport& report);

// For a stop's report. Empty if the mirror was not meant to be synchronous.
std::string AcknowledgedText(const wire::DescribedMirror& mirror);

// For a describe: what is as it should be, and what needs the operator.
std::vector<std::string> ZeroLossNotes(const Description& description);
std::vector<std::string> ZeroLossWarnings(const Description& description);

}  // namespace kmirror::cli

#endif  // KMIRROR_CLI_OUTPUT_ZERO_LOSS_TEXT_H_
