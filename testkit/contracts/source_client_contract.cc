#include "kmirror/testkit/contracts/source_client_contract.h"

#include <memory>

#include "kmirror/testkit/contracts/internal/source_client/source.h"

namespace kmirror::testkit {

SourceClientContract::SourceClientContract()
    : source_(std::make_unique<internal::source_client_checks::Source>(GetParam().make())) {}
SourceClientContract::~SourceClientContract() = default;

void SourceClientContract::SetUp() {
  source_->harness->CreateTopic(source_->name, 2, {{"retention.bytes", "123456789"}});
  source_->Connect(source_->harness->config());
  ASSERT_NE(source_->client, nullptr);
  source_->Refresh();
  ASSERT_FALSE(HasFailure());
}

}  // namespace kmirror::testkit
