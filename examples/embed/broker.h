// The smallest complete host: an engine, wired to the broker's metadata and logs.
#ifndef KMIRROR_EXAMPLES_EMBED_BROKER_H_
#define KMIRROR_EXAMPLES_EMBED_BROKER_H_

#include <memory>
#include <utility>

#include "kmirror/admin_service.h"
#include "kmirror/engine.h"
#include "kmirror/examples/embed/logs.h"
#include "kmirror/examples/embed/metadata.h"

namespace embed {

// All but `admin` is used only on the executor, or while that does not run.
struct Broker {
  Broker(std::shared_ptr<kmirror::Executor> executor, kmirror::SourceClientFactory* sources)
      : engine({.cluster_id = "embed",
                .executor = std::move(executor),
                .log_store = &logs,
                .metadata_log = &metadata,
                .sources = sources,
                .capabilities = Logs::kCapabilities}) {
    metadata.Start({[this](const state::CatalogChange& change) { engine.OnCatalogChange(change); },
                    [this](const Leadership& leadership) { engine.OnLeadership(leadership); }});
  }

  Metadata metadata;
  Logs logs{metadata};
  kmirror::Engine engine;
  kmirror::AdminService admin{engine};  // Takes create, start, stop and describe.
};

}  // namespace embed

#endif  // KMIRROR_EXAMPLES_EMBED_BROKER_H_
