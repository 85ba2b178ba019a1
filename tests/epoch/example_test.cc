#include <gtest/gtest.h>

#include <array>
#include <cstdio>

namespace {

TEST(ConvergeExample, TruncatesWhereTheContentPartsThoughTheEpochsAgree) {
  // NOLINTNEXTLINE(bugprone-command-processor,cert-env33-c): a fixed command.
  FILE* program = popen("examples/converge/kmirror-converge", "r");
  ASSERT_NE(program, nullptr);
  std::array<char, 200> line{};
  EXPECT_NE(fgets(line.data(), line.size(), program), nullptr);
  EXPECT_EQ(pclose(program), 0);
  EXPECT_STREQ(line.data(),
               "truncate to offset 5: the batch at 4 is the same, and the one at 5 differs\n");
}

}  // namespace
