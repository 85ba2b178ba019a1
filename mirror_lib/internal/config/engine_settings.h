// The engine's settings, for a broker that reads its own with the same reader.
#ifndef KMIRROR_INTERNAL_CONFIG_ENGINE_SETTINGS_H_
#define KMIRROR_INTERNAL_CONFIG_ENGINE_SETTINGS_H_

#include "kmirror/engine_options.h"
#include "kmirror/wire/internal/text/setting_reader.h"

namespace kmirror::internal {

// Afterwards `reader` has any error, and its WasRead() tells which keys are the engine's.
EngineOptions ReadEngineOptions(SettingReader& reader);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_CONFIG_ENGINE_SETTINGS_H_
