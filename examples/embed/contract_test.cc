// The test kit's contract suites, on this host.
#include "gtest/gtest.h"
#include "kmirror/examples/embed/harnesses.h"

namespace embed {
namespace {

TEST(WriteGate, AsksClientsToRetryOnlyWhileItIsAboutToOpen) {
  EXPECT_FALSE(kmirror::IsRetriable(LogsHarness().Produce(absl::Cord())));
  EXPECT_TRUE(
      kmirror::IsRetriable(LogsHarness(state::DesiredState::kStopped).Produce(absl::Cord())));
}

KMIRROR_LOG_STORE_CONTRACT(Embed, LogsHarness);
KMIRROR_METADATA_LOG_CONTRACT(Embed, MetadataHarness);

}  // namespace
}  // namespace embed
