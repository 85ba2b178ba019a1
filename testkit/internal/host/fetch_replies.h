// What happens to a fetch's reply on its way: it is traced, counted and perhaps damaged.
#ifndef KMIRROR_TESTKIT_INTERNAL_HOST_FETCH_REPLIES_H_
#define KMIRROR_TESTKIT_INTERNAL_HOST_FETCH_REPLIES_H_

#include <memory>

#include "kmirror/testkit/internal/host/exchange.h"

namespace kmirror::testkit::model {

// Counts a reply, and gives it the buffers and the faults of the receiving side.
void Receive(Connections& net, FetchResponse& response);

// Traces the request now, and the reply when `server` gives it.
Callback<FetchResponse> Traced(const std::shared_ptr<Connections>& net, Broker& server,
                               const FetchRequest& request, Callback<FetchResponse> reply);

}  // namespace kmirror::testkit::model

#endif  // KMIRROR_TESTKIT_INTERNAL_HOST_FETCH_REPLIES_H_
