#include <gtest/gtest.h>

#include <cstddef>
#include <string>
#include <vector>

#include "kmirror/wire/error_code.h"
#include "kmirror/wire/internal/text/address.h"
#include "kmirror/wire/internal/text/quote.h"
#include "kmirror/wire/internal/text/setting_reader.h"

namespace kmirror::internal {
namespace {

TEST(Address, IsReadAsKafkaReadsIt) {
  EXPECT_EQ(Address::Parse("kafka_1.example:65535"), (Address{"kafka_1.example", 65535}));
  EXPECT_EQ(Address::Parse("[fe80::1%eth0]:1"), (Address{"fe80::1%eth0", 1}));
  EXPECT_EQ(Address::Parse("::1:9092"), (Address{"::1", 9092}));
  EXPECT_EQ(Address::Parse(":0"), Address{});
  for (const char* text : {"", "a", "a:", "a:-1", "a:65536", "[::1:1", "a b:1", "me@a:1"}) {
    EXPECT_FALSE(Address::Parse(text).has_value()) << text;
  }
  EXPECT_FALSE(Address::Parse(std::string(256, 'a') + ":1").has_value());
}

TEST(Address, IsShownOnOneShortLine) {
  EXPECT_EQ((Address{"::1", 1}).ToString(), "[::1]:1");
  EXPECT_EQ((Address{"a\nb", 1}).ToString(), "a\\nb:1");
  EXPECT_EQ((Address{std::string(1000, 'a'), 1}).ToString(), std::string(255, 'a') + ":1");
}

TEST(Quote, EscapesAndShortens) {
  EXPECT_EQ(Quote("a\n"), "'a\\n'");
  EXPECT_EQ(Quote(std::string(101, 'a')), "'" + std::string(100, 'a') + "...'");
}

TEST(SettingReader, TrimsValuesAndKnowsWhichItHasRead) {
  const Properties settings = {{"list", " a , ,b"}, {"size", " 7 "}, {"other", "1"}};
  SettingReader reader(settings);
  size_t size = 0;
  int absent = 3;
  reader.Number("size", size_t{1}, size);
  reader.Number("absent", 0, absent);
  EXPECT_EQ(reader.List("list"), (std::vector<std::string>{"a", "b"}));
  EXPECT_EQ(size, 7);
  EXPECT_EQ(absent, 3);
  EXPECT_TRUE(reader.status().ok());
  EXPECT_TRUE(reader.WasRead("size") && reader.WasRead("list"));
  EXPECT_FALSE(reader.WasRead("other") || reader.WasRead("absent"));
}

TEST(SettingReader, KeepsEachKeysFirstError) {
  const Properties settings = {{"count", "11"}, {"flag", "yes; also no"}};
  SettingReader reader(settings);
  int count = 3;
  bool flag = false;
  reader.Number("count", 1, count, 10);
  reader.Flag("flag", flag);
  reader.Fail("count", "it follows from the first");
  EXPECT_EQ(count, 3);
  EXPECT_EQ(SplitFaults(reader.status().message()),
            (std::vector<absl::string_view>{"count: '11' is not a whole number from 1 to 10",
                                            "flag: 'yes, also no' is neither true nor false"}));
  EXPECT_EQ(ErrorCodeOf(reader.status()), ErrorCode::kInvalidConfig);
}

TEST(Faults, TooManyEndBySayingSo) {
  absl::Status all;
  for (int i = 0; i < 1000; ++i) AddFaults(all, SettingError(std::to_string(i), "it is wrong"));
  EXPECT_LT(all.message().size(), 2000);
  EXPECT_EQ(SplitFaults(all.message()).back(), "there are more faults than fit in one message");
}

}  // namespace
}  // namespace kmirror::internal
