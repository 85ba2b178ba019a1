#ifndef KMIRROR_ADAPTERS_CLIENT_TCP_SOURCE_H_
#define KMIRROR_ADAPTERS_CLIENT_TCP_SOURCE_H_

// The SourceClient that reaches Kafka over TCP. docs/sources.md says which brokers it can read,
// and leads to its settings.
#include <memory>

#include "kmirror/adapters/asio/executor.h"
#include "kmirror/adapters/client/client_options.h"
#include "kmirror/source_client.h"

namespace kmirror::client {

// Give it the engine's own loop, and fetched bytes never change threads. Its clients are used and
// destroyed on the thread that runs `loop`, or while none does, and before `loop` is destroyed.
// They may outlive the factory. A mirror may read no local file that `options` does not allow.
std::unique_ptr<SourceClientFactory> MakeTcpSourceFactory(asio::io_context& loop,
                                                          ClientOptions options = {});

}  // namespace kmirror::client

#endif  // KMIRROR_ADAPTERS_CLIENT_TCP_SOURCE_H_
