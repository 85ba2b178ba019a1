// What the code that answers one admin request works with.
#ifndef KMIRROR_INTERNAL_ADMIN_CALL_H_
#define KMIRROR_INTERNAL_ADMIN_CALL_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "kmirror/admin_service.h"
#include "kmirror/async/scope.h"
#include "kmirror/internal/context/context.h"
#include "kmirror/internal/context/mirror_source.h"
#include "kmirror/internal/context/peers.h"
#include "kmirror/internal/engine/engine_core.h"
#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/admin_messages.h"
#include "kmirror/wire/internal/text/quote.h"

namespace kmirror::internal {

class Sandboxes;

struct AdminCall {
  EngineCore& core;
  Context& context;
  const Scope& scope;
  const CallOtherEngines& others;
  Sandboxes& sandboxes;
  Authorizer may;

  const state::Catalog& catalog() const { return context.catalog(); }

  // A copy, which a coroutine may keep.
  absl::StatusOr<MirrorSource> SourceOf(const std::string& mirror) const {
    if (const MirrorSource* source = core.FindSource(mirror)) return *source;
    return KafkaError(ErrorCode::kMirrorConfigNotAvailable);
  }

  // See MirrorConfig::RollsBack(). False for a mirror that the engine does not know.
  bool RollsBack(const std::string& mirror) const {
    const MirrorSource* source = core.FindSource(mirror);
    return source != nullptr && source->config.RollsBack(context.host().capabilities);
  }

  bool MayOnMirror(Acl::Operation operation, const std::string& mirror) const {
    return may(operation, Acl::Resource::kClusterMirror, mirror);
  }

  // Ask before looking the mirror up, so that the answer does not tell whether it exists.
  absl::Status Authorize(Acl::Operation operation, const std::string& mirror) const {
    if (MayOnMirror(operation, mirror)) return absl::OkStatus();
    return KafkaError(ErrorCode::kClusterMirrorAuthorizationFailed,
                      absl::StrCat("not authorized for this on mirror ", Quote(mirror)));
  }

  // For what only another engine may ask.
  absl::Status AuthorizeBroker() const {
    if (may(Acl::Operation::kClusterAction, Acl::Resource::kCluster, "kafka-cluster")) {
      return absl::OkStatus();
    }
    return KafkaError(ErrorCode::kClusterAuthorizationFailed);
  }
};

inline absl::Status WrongState(std::string why) {
  return KafkaError(ErrorCode::kInvalidClusterMirrorState, std::move(why));
}

inline absl::Status UnknownStep() {
  return KafkaError(ErrorCode::kInvalidRequest, "this broker does not know that step");
}

inline absl::Status OfTopic(const std::string& topic, const absl::Status& status) {
  if (status.ok()) return status;
  return KafkaError(ErrorCodeOf(status),
                    absl::StrCat("topic ", Quote(topic), ": ", status.message()));
}

}  // namespace kmirror::internal

#endif  // KMIRROR_INTERNAL_ADMIN_CALL_H_
