// The handles of a machine and of a record, and what passes between them.
#ifndef KMIRROR_CAPI_PARTS_INTERNAL_MACHINE_H_
#define KMIRROR_CAPI_PARTS_INTERNAL_MACHINE_H_

#include <string>
#include <variant>

#include "absl/status/statusor.h"
#include "kmirror/capi/internal/boundary.h"
#include "kmirror/capi/parts/kmirror_parts.h"
#include "kmirror/epoch/continuity.h"
#include "kmirror/epoch/convergence.h"
#include "kmirror/state/partition_record.h"

namespace kmirror::capi {

using AnyMachine = std::variant<epoch::Convergence, epoch::ContinuityCheck, epoch::Machine<bool>>;

// Its text lasts until the machine takes an answer, also if the machine is moved.
kmirror_step StepOf(const AnyMachine& machine);

// Reads a source's response to kmirror_lookup_encode().
absl::StatusOr<MirrorLookup> LookupFromC(Input& in, kmirror_slice response);

}  // namespace kmirror::capi

// NOLINTBEGIN(readability-identifier-naming)

struct kmirror_machine {
  kmirror::capi::AnyMachine value;
  kmirror_step step = kmirror::capi::StepOf(value);
};

struct kmirror_record {
  kmirror::state::PartitionRecord value;
  std::string encoded;
};

// NOLINTEND(readability-identifier-naming)

#endif  // KMIRROR_CAPI_PARTS_INTERNAL_MACHINE_H_
