// The reports, for programs. docs/cli.md lists the fields. Every result is ASCII, and ends a line.
#ifndef KMIRROR_CLI_OUTPUT_JSON_OUTPUT_H_
#define KMIRROR_CLI_OUTPUT_JSON_OUTPUT_H_

#include <string>
#include <vector>

#include "kmirror/audit/salvage.h"
#include "kmirror/cli/output/reports.h"

namespace kmirror::cli {

std::string ToJson(const Outcome& outcome);
std::string ToJson(const StartReport& report);
std::string ToJson(const DryRunReport& report);
std::string ToJson(const StopReport& report);
std::string ToJson(const StopDryRunReport& report);
std::string ToJson(const SwitchoverReport& report);
std::string ToJson(const ClaimReport& report);
std::string ToJson(const VerifyReport& report);
std::string ToJson(const SalvageReport& report);
std::string MirrorsJson(const Mirrors& mirrors);
std::string PartitionsJson(const Mirrors& mirrors);

// These are one line each.
std::string WatchJson(const WatchReport& report, const std::vector<std::string>& warnings);
std::string RecordJson(const wire::TailName& tail, const audit::SalvagedRecord& salvaged);

}  // namespace kmirror::cli

#endif  // KMIRROR_CLI_OUTPUT_JSON_OUTPUT_H_
