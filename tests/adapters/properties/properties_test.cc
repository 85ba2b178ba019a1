#include "kmirror/adapters/properties/properties.h"

#include <fstream>
#include <string>

#include "gtest/gtest.h"

namespace kmirror::properties {
namespace {

using namespace std::string_literals;

Properties Values(const std::string& text) {
  const absl::StatusOr<File> file = Parse(text);
  EXPECT_TRUE(file.ok()) << file.status();
  return file.ok() ? file->values : Properties();
}

std::string ErrorOf(const std::string& text) { return std::string(Parse(text).status().message()); }

TEST(Properties, TakesEachSeparator) {
  EXPECT_EQ(Values("a=1\nb:2\nc 3\n \t\fd \t= \t4\ne = = 5\nf\ng=\nh=x:y=z # text "),
            (Properties{{"a", "1"},
                        {"b", "2"},
                        {"c", "3"},
                        {"d", "4"},
                        {"e", "= 5"},
                        {"f", ""},
                        {"g", ""},
                        {"h", "x:y=z # text "}}));
}

TEST(Properties, SkipsCommentsWhichNeverContinue) {
  EXPECT_EQ(Values("# a=1 \\\nb=2\n  ! c=3\n\n \n"), (Properties{{"b", "2"}}));
}

TEST(Properties, JoinsContinuedLines) {
  EXPECT_EQ(Values("a=1, \\\n   2,\\\n#3\nb=x\\\\\nc=y\\\n\nk\\\n ey=z\\"),
            (Properties{{"a", "1, 2,#3"}, {"b", "x\\"}, {"c", "y"}, {"key", "z"}}));
}

TEST(Properties, Unescapes) {
  EXPECT_EQ(Values(R"(a\ b\=\:=\ \t\n\r\f\q\\u\u00e9\uD83D\ude00)"),
            (Properties{{"a b=:", " \t\n\r\fq\\ué😀"}}));
}

TEST(Properties, ReadsEveryLineEnding) {
  const Properties expected = {{"a", "x"}, {"b", "12"}};
  EXPECT_EQ(Values("a=x\r\nb=1\\\r\n 2\r\n"), expected);
  EXPECT_EQ(Values("a=x\rb=1\\\r 2"), expected);
  EXPECT_EQ(Values(""), Properties());
}

TEST(Properties, ReadsEachByteAsKafkaDoes) {
  EXPECT_EQ(Values("k=\xE9"), (Properties{{"k", "é"}}));
  EXPECT_EQ(Values("k=é"), (Properties{{"k", "Ã©"}}));
  EXPECT_EQ(Values("\xEF\xBB\xBFk=é"), (Properties{{"k", "Ã©"}}));
}

TEST(Properties, RefusesUtf16ByName) {
  EXPECT_EQ(ErrorOf("\xFF\xFEk\0=\0"s), "it is UTF-16; save it as ISO 8859-1");
  EXPECT_EQ(ErrorOf("\xFE\xFF\0k\0="s), "it is UTF-16; save it as ISO 8859-1");
}

TEST(Properties, RefusesAPatternThatWouldLoseABackslash) {
  for (const char* key : {"topics.exclude", "groups.include", "acls.exclude"}) {
    EXPECT_EQ(ErrorOf(key + R"(=a\\b,billing-\d+)"s),
              "line 1: "s + key + R"(: a single backslash is dropped; write it twice, as in \\d)");
  }
  const File file = Parse(R"(topics.exclude=billing-\\d+,(?\:a\ b))").value();
  EXPECT_EQ(file.values.at("topics.exclude"), R"(billing-\d+,(?:a b))");
  EXPECT_TRUE(file.warnings.empty());
}

TEST(Properties, WarnsOfOtherValuesThatMayNotBeWhatWasMeant) {
  const File file =
      Parse("ssl.key.password=se\\cret\nclient.id=é\nsasl.jaas.config=\\\"é\\\"").value();
  EXPECT_EQ(file.values.at("ssl.key.password"), "secret");
  ASSERT_EQ(file.warnings.size(), 2);
  EXPECT_TRUE(file.warnings[0].starts_with("line 1: ssl.key.password: a single backslash"));
  EXPECT_TRUE(file.warnings[1].starts_with("line 2: client.id: it is read as ISO 8859-1"));
}

TEST(Properties, TheLastOfARepeatedKeyCountsWithItsFirstLine) {
  const absl::StatusOr<File> file = Parse("a=1\r\n\r\na=2\\\r\n3\r\nb=4");
  ASSERT_TRUE(file.ok());
  EXPECT_EQ(file->values.at("a"), "23");
  EXPECT_EQ(file->lines.at("a"), 3);
  EXPECT_EQ(Locate(absl::InvalidArgumentError("b: bad"), "f", *file).message(),
            "f: line 5: b: bad");
  EXPECT_EQ(Locate(absl::InvalidArgumentError("c: absent"), "f", *file).message(), "f: c: absent");
}

TEST(Properties, ABadEscapeNamesLineAndKeyButNotTheValue) {
  for (const char* value : {R"(C:\users\secret)", R"(\u12)", R"(\ud83d!)"}) {
    EXPECT_EQ(ErrorOf("a=1\nssl.key.password="s + value),
              R"(line 2: ssl.key.password: bad \uXXXX escape; write a backslash as \\)");
  }
}

TEST(Properties, RefusesSpacesThatBreakAContinuation) {
  EXPECT_EQ(ErrorOf("sasl.jaas.config=Module \\\n  required \\ \n  password=\"secret\";"),
            "line 2: sasl.jaas.config: remove the spaces after the backslash that ends this line");
  EXPECT_EQ(Values("a=\\ \nb=1"), (Properties{{"a", " "}, {"b", "1"}}));
}

TEST(Properties, NamesEveryFaultInTheOrderOfTheLines) {
  EXPECT_EQ(ErrorOf("a=\\u1\nb=x \\ \n  secret=\\u2\nc=1\nd=\\u3"),
            R"(line 1: a: bad \uXXXX escape; write a backslash as \\; also )"
            R"(line 2: b: remove the spaces after the backslash that ends this line; also )"
            R"(line 5: d: bad \uXXXX escape; write a backslash as \\)");
  const absl::Status faults = absl::InvalidArgumentError("c: absent; also a: bad; also b: worse");
  EXPECT_EQ(Locate(faults, "f", Parse("b=1\na=2").value()).message(),
            "f: line 1: b: worse; also f: line 2: a: bad; also f: c: absent");
}

TEST(Properties, RefusesBinaryAndHugeInput) {
  EXPECT_EQ(ErrorOf("a\0=\0"s), "it is UTF-16, or not text at all; save it as ISO 8859-1");
  EXPECT_EQ(ErrorOf(std::string(kFileBytesMax + 1, '#')), "it is over 1048576 bytes");
}

TEST(Properties, ReadNamesThePath) {
  const std::string path = testing::TempDir() + "/mirror.properties";
  EXPECT_EQ(Read(path).status().message(), path + ": No such file or directory");
  EXPECT_EQ(Read(testing::TempDir()).status().message(), testing::TempDir() + ": Is a directory");
  std::ofstream(path) << "a=1\n";
  EXPECT_EQ(Read(path).value().values, (Properties{{"a", "1"}}));
}

}  // namespace
}  // namespace kmirror::properties
