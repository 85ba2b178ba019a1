#ifndef KMIRROR_ADAPTERS_ASIO_EXECUTOR_H_
#define KMIRROR_ADAPTERS_ASIO_EXECUTOR_H_

// An Executor on standalone Asio.
#include <memory>

#include "kmirror/host.h"

namespace asio {
class io_context;  // NOLINT(readability-identifier-naming)
}  // namespace asio

namespace kmirror {

// Runs tasks on `loop`, which only one thread may run. The executor may outlive the loop.
std::shared_ptr<Executor> MakeAsioExecutor(asio::io_context& loop);

}  // namespace kmirror

#endif  // KMIRROR_ADAPTERS_ASIO_EXECUTOR_H_
