// The ways from an operator's tool to a world's clusters. Each call runs the world until it ends.
#ifndef KMIRROR_TESTKIT_INTERNAL_HOST_TOOL_LINKS_H_
#define KMIRROR_TESTKIT_INTERNAL_HOST_TOOL_LINKS_H_

#include "kmirror/testkit/internal/cluster/cluster.h"
#include "kmirror/zero_loss/clusters.h"

namespace kmirror::testkit::model {

// The tool reaches both clusters even while they cannot reach each other.
zero_loss::Clusters ToolLinksTo(Cluster& destination);

// Delivers the request to that broker's present process after `delay`, and ignores the response.
void SendAndForget(const Broker& broker, wire::AdminCarrier request, Micros delay);

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_HOST_TOOL_LINKS_H_
