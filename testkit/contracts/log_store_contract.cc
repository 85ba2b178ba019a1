#include "kmirror/testkit/contracts/log_store_contract.h"

#include <memory>

#include "kmirror/testkit/contracts/internal/log_store/partition.h"

namespace kmirror::testkit {

LogStoreContract::LogStoreContract()
    : log_(std::make_unique<internal::log_store_checks::Partition>(GetParam().make())) {}
LogStoreContract::~LogStoreContract() = default;

void LogStoreContract::SetUp() {
  ASSERT_TRUE(log_->RiseAbove(internal::log_store_checks::kBatchEpochMax));
}

}  // namespace kmirror::testkit
