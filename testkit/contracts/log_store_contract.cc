#include "kmirror/testkit/contracts/log_store_contract.h"

#include <memory>

#include "kmirror/testkit/contracts/internal/log_store/partition.h"

namespace kmirror::testkit {

LogStoreContract::LogStoreContract()
    : log_(std::make_unique<internal::log_store_checks::Partition>(GetParam().make())) {}
LogStoreContract::~LogStoreContract() = default;

void LogStoreContract::SetUp() {
  while (log_->host->leadership().epoch <= internal::log_store_checks::kBatchEpochMax) {
    const LeaderEpoch before = log_->host->leadership().epoch;
    log_->host->Reelect();
    ASSERT_GT(log_->host->leadership().epoch, before);
  }
}

}  // namespace kmirror::testkit
