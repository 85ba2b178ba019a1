// What the simulator's consumer groups do besides reading, and where they must stand on a copy.
#ifndef KMIRROR_TESTKIT_SIMULATOR_INTERNAL_GROUPS_H_
#define KMIRROR_TESTKIT_SIMULATOR_INTERNAL_GROUPS_H_

#include <string>

#include "kmirror/testkit/internal/cluster/clients.h"

namespace kmirror::testkit::simulator {

// Commits the offset with metadata that fits no other.
void CommitWithMetadata(model::Partition& partition, const std::string& group, Offset offset);

// For a copy that holds all of its source's log: how a group without members stands elsewhere there
// than on the source. Empty if none does.
std::string MisplacedGroup(model::Partition& copy, model::Partition& source);

}  // namespace kmirror::testkit::simulator

#endif  // KMIRROR_TESTKIT_SIMULATOR_INTERNAL_GROUPS_H_
