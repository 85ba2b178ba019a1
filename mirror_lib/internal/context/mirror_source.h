// One mirror's settings and its client, which change together.
#ifndef KMIRROR_INTERNAL_CONTEXT_MIRROR_SOURCE_H_
#define KMIRROR_INTERNAL_CONTEXT_MIRROR_SOURCE_H_

#include <memory>

#include "absl/status/status.h"
#include "kmirror/internal/config/mirror_config.h"
#include "kmirror/source_client.h"

namespace kmirror::internal {

struct MirrorSource {
  MirrorConfig config;
  // Never null. It is replaced when the settings change, so whoever waits for it keeps a copy of
  // the pointer or asks again. If the settings cannot be used, every call fails with the cause.
  std::shared_ptr<SourceClient> client;
};

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_CONTEXT_MIRROR_SOURCE_H_
