// Shows a source to the engine under this cluster's names, so that nothing else has to know both.
#ifndef KMIRROR_INTERNAL_CONTEXT_RENAMED_SOURCE_H_
#define KMIRROR_INTERNAL_CONTEXT_RENAMED_SOURCE_H_

#include <memory>

#include "kmirror/source_client.h"
#include "kmirror/wire/internal/naming.h"

namespace kmirror::internal {

// What lacks the source's prefix is left out of every list.
std::unique_ptr<SourceClient> Renamed(std::unique_ptr<SourceClient> source, wire::Naming naming);

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_CONTEXT_RENAMED_SOURCE_H_
