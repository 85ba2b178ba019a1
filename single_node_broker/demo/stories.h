#ifndef KMIRROR_SINGLE_NODE_BROKER_DEMO_STORIES_H_
#define KMIRROR_SINGLE_NODE_BROKER_DEMO_STORIES_H_

// What the demo can show. Each tells its steps on standard output, and throws Failure.
#include <filesystem>
#include <string>

#include "kmirror/state/catalog.h"

namespace kmirror::demo {

// Mirror, disaster, failover, failback and switch back, between two embedded brokers.
void RunDrill(const std::filesystem::path& directory);

// A failover in which one topic of a ledger lags behind the other.
void RunLedger(const std::filesystem::path& directory);

// Mirrors the topics that match from the cluster that `settings` name, and only reads from it.
void MirrorOwnCluster(const std::filesystem::path& directory, const Properties& settings,
                      const std::string& patterns);

}  // namespace kmirror::demo

#endif  // KMIRROR_SINGLE_NODE_BROKER_DEMO_STORIES_H_
