#include "kmirror/testkit/contracts/metadata_log_contract.h"

#include <memory>

#include "kmirror/testkit/contracts/internal/metadata_log/brokers.h"

namespace kmirror::testkit {

MetadataLogContract::MetadataLogContract()
    : host_(std::make_unique<internal::metadata_log_checks::Brokers>(GetParam().make())) {}
MetadataLogContract::~MetadataLogContract() = default;

}  // namespace kmirror::testkit
