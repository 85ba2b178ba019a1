// The C API's kmirror_engine_*(), with a stand-in for each engine that the plug-in creates.
#ifndef KMIRROR_TESTS_INTEROP_PLUGIN_CONTRACTS_STAND_IN_H_
#define KMIRROR_TESTS_INTEROP_PLUGIN_CONTRACTS_STAND_IN_H_

#include <cstdint>

#include "kmirror/capi/testkit/internal/stand_in.h"

namespace kmirror::plugin_contracts {

// That of the broker's latest start. Safe from any thread.
capi::StandIn& StandInOf(int32_t broker);

}  // namespace kmirror::plugin_contracts

#endif  // KMIRROR_TESTS_INTEROP_PLUGIN_CONTRACTS_STAND_IN_H_
