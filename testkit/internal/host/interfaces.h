// The host's side of each of the engine's interfaces, for one process.
#ifndef KMIRROR_TESTKIT_INTERNAL_HOST_INTERFACES_H_
#define KMIRROR_TESTKIT_INTERNAL_HOST_INTERFACES_H_

#include <memory>

#include "kmirror/testkit/internal/cluster/process.h"
#include "kmirror/testkit/internal/host/log_recorder.h"

namespace kmirror::testkit::model {

std::unique_ptr<LogStore> MakeLogStore(Process& process, LogRecorder& recorder);
std::unique_ptr<MetadataLog> MakeMetadataLog(Process& process);
std::unique_ptr<StateLog> MakeStateLog(Process& process);
std::unique_ptr<SyncTarget> MakeSyncTarget(Process& process);
std::unique_ptr<SourceClientFactory> MakeSourceClientFactory(Process& process);

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_HOST_INTERFACES_H_
