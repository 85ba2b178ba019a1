#ifndef KMIRROR_SINGLE_NODE_BROKER_TABLES_ON_LOOP_H_
#define KMIRROR_SINGLE_NODE_BROKER_TABLES_ON_LOOP_H_

#include <memory>
#include <utility>

#include "kmirror/host.h"

namespace kmirror::broker {

// A callback for any thread, which passes its result to `function` on the broker's. The broker
// stops its loop before it destroys anything, so `function` may point into it.
template <typename T, typename Function>
Callback<T> OnLoop(std::shared_ptr<Executor> executor, Function function) {
  return
      [executor = std::move(executor), function = std::move(function)](Result<T> result) mutable {
        executor->Post([function = std::move(function), result = std::move(result)]() mutable {
          function(std::move(result));
        });
      };
}

}  // namespace kmirror::broker

#endif  // KMIRROR_SINGLE_NODE_BROKER_TABLES_ON_LOOP_H_
