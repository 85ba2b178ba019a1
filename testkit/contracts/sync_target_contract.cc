#include "kmirror/testkit/contracts/sync_target_contract.h"

#include <memory>

#include "kmirror/testkit/contracts/internal/sync_target/target.h"

namespace kmirror::testkit {

SyncTargetContract::SyncTargetContract()
    : host_(std::make_unique<internal::sync_target_checks::Target>(GetParam().make())) {}
SyncTargetContract::~SyncTargetContract() = default;

}  // namespace kmirror::testkit
