// Which files a mirror's settings may name.
#include "kmirror/adapters/client/internal/config/credential_file.h"

#include <sys/stat.h>

#include <filesystem>
#include <fstream>
#include <set>

#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "kmirror/adapters/client/allow_list.h"
#include "tests/adapters/client/source_under_test.h"

namespace kmirror::client {
namespace {

class CredentialFiles : public testing::Test {
 protected:
  using Path = std::filesystem::path;

  CredentialFiles() {
    std::filesystem::remove_all(root);
    for (const Path& file : {inside / "deep/token", outside / "deep/token"}) {
      std::filesystem::create_directories(file.parent_path());
      std::ofstream(file) << (file == inside / "deep/token" ? "meant" : "private");
    }
  }

  absl::StatusOr<std::string> Read(const Path& file) const {
    return internal::CredentialFile(file, options).Read();
  }

  testing::AssertionResult Refused(const Path& file) const {
    return Fails(Read(file), absl::StatusCode::kUnauthenticated, "does not allow reading");
  }

  static void Relink(const Path& link, const Path& target) {
    std::filesystem::remove_all(link);
    std::filesystem::create_symlink(target, link);
  }

  const Path root = std::filesystem::canonical(testing::TempDir()) / "credential-files";
  const Path inside = root / "mirrors";
  const Path outside = root / "mirrors-not";
  ClientOptions options{.allowed = AllowList{.dirs = {inside}}};
};

TEST_F(CredentialFiles, TheFactoryAllowsNoneByDefaultAndNamesBothSettings) {
  LoopThread thread;
  const std::string file = inside / "deep/token";
  for (const auto& [key, value] :
       Properties{{"ssl.truststore.location", file},
                  {"ssl.keystore.location", file},
                  {"sasl.oauthbearer.token.endpoint.url", "file://" + file}}) {
    const Properties settings = {{"bootstrap.servers", "127.0.0.1:1"},
                                 {"security.protocol", "SASL_SSL"},
                                 {"sasl.mechanism", "OAUTHBEARER"},
                                 {key, value}};
    absl::Status status;
    thread.Run(
        [&] { status = MakeTcpSourceFactory(thread.loop())->Create("m", settings).status(); });
    EXPECT_TRUE(Fails(status, absl::StatusCode::kInvalidArgument, "mirror.credential.dirs"));
    EXPECT_TRUE(absl::StartsWith(status.message(), key)) << status;
  }
}

TEST_F(CredentialFiles, AFolderMayBeNamedInAnyWayOrBeOneFile) {
  Relink(root / "alias", inside);
  for (const Path& entry :
       {inside, inside / "", root / "alias", inside / "deep/token", Path("/")}) {
    options.allowed = {.dirs = {root / "absent", entry}};
    EXPECT_EQ(Read(inside / "deep/token").value_or(""), "meant") << entry;
  }
  options.allowed = {.dirs = {root / "alias"}};
  EXPECT_EQ(Read(root / "./alias//deep/token").value_or(""), "meant");
}

// As Kubernetes mounts and renews a secret.
TEST_F(CredentialFiles, LinksWithinTheFolderAreFollowedAnewAtEachRead) {
  Relink(inside / "..data", "deep");
  Relink(inside / "token", "..data/token");
  const internal::CredentialFile file(inside / "token", options);
  EXPECT_EQ(file.Read().value_or(""), "meant");
  std::filesystem::create_directory(inside / "next");
  std::ofstream(inside / "next/token") << "renewed";
  Relink(inside / "..data", "next");
  EXPECT_EQ(file.Read().value_or(""), "renewed");
}

TEST_F(CredentialFiles, ARefusalTellsNothingOfWhatIsThere) {
  Relink(inside / "to-file", outside / "deep/token");
  Relink(inside / "to-folder", outside);
  Relink(inside / "to-nothing", outside / "absent");
  Relink(inside / "loop", "loop");
  Relink(outside / "back", inside);
  std::set<std::string> answers;
  for (const Path& file : {outside / "deep/token", outside / "absent", outside,
                           outside / "back/deep/token", inside / "to-file", inside / "to-file/x",
                           inside / "to-folder/deep/token", inside / "to-folder/absent",
                           inside / "to-nothing", inside / "to-nothing/x", inside / "loop"}) {
    EXPECT_TRUE(Refused(file)) << file;
    answers.insert(absl::StrReplaceAll(Read(file).status().message(), {{file.string(), ""}}));
  }
  EXPECT_EQ(answers.size(), 1) << absl::StrJoin(answers, "\n");
}

TEST_F(CredentialFiles, NoPathMayClimb) {
  EXPECT_TRUE(Refused(inside / "../mirrors-not/deep/token"));
  EXPECT_TRUE(Refused(inside / "../mirrors-not/../mirrors/deep/token"));
  EXPECT_TRUE(Refused(inside / "absent/../deep/token"));
}

TEST_F(CredentialFiles, OneThatIsYetToBeWrittenIsCheckedWhenItIsRead) {
  const internal::CredentialFile file(inside / "later/token", options);
  EXPECT_EQ(file.Check(), absl::OkStatus());
  EXPECT_TRUE(Fails(file.Read(), absl::StatusCode::kUnauthenticated, "No such file"));
  Relink(inside / "later", outside / "deep");
  EXPECT_TRUE(Fails(file.Read(), absl::StatusCode::kUnauthenticated, "does not allow reading"));
}

TEST_F(CredentialFiles, ALinkThatComesBetweenTheCheckAndTheReadIsNotFollowed) {
  for (const char* swapped : {"deep/token", "deep"}) {
    std::filesystem::remove_all(inside / "deep");
    std::filesystem::create_directory(inside / "deep");
    std::ofstream(inside / "deep/token") << "meant";
    // The host's word is the last part of the check.
    options.may_read_file = [&](const std::string&) {
      Relink(inside / swapped, outside / swapped);
      return true;
    };
    EXPECT_TRUE(
        Fails(Read(inside / "deep/token"), absl::StatusCode::kUnauthenticated, "cannot read"));
  }
}

TEST_F(CredentialFiles, TheHostIsAskedAboutTheRealFileAndCannotWidenTheList) {
  Relink(inside / "link", outside / "deep/token");
  options = {.may_read_file = [&](const std::string& path) {
    return absl::StartsWith(path, (inside / "").string());
  }};
  EXPECT_EQ(Read(inside / "deep/token").value_or(""), "meant");
  EXPECT_TRUE(Refused(inside / "link"));
  options.allowed = AllowList{};
  EXPECT_TRUE(Refused(inside / "deep/token"));
}

TEST_F(CredentialFiles, AToolsOwnSettingsMayNameAny) {
  options = {};
  Relink(inside / "link", outside / "deep/token");
  EXPECT_EQ(Read(inside / "deep/../link").value_or(""), "private");
}

TEST_F(CredentialFiles, OnlyARegularFileWithinTheLimitsIsRead) {
  ASSERT_EQ(::mkfifo((inside / "pipe").c_str(), 0600), 0);
  std::filesystem::resize_file(inside / "deep/token", internal::kMaxCredentialFileBytes + 1);
  for (const auto& [name, cause] : Properties{{"pipe", "not a regular file"},
                                              {"deep", "not a regular file"},
                                              {"deep/token", "over the limit"},
                                              {std::string(5000, 'x'), "under 4096 bytes"},
                                              {std::string("a\0b", 3), "NUL"}}) {
    EXPECT_TRUE(Fails(Read(inside / name), absl::StatusCode::kUnauthenticated, cause));
  }
}

TEST(AllowList, IsReadFromTheBrokersSettings) {
  const auto parse = [](std::string dirs) { return ParseAllowList({{kCredentialDirsKey, dirs}}); };
  EXPECT_FALSE(ParseAllowList({{"other", "/a"}}).value().has_value());
  EXPECT_TRUE(parse(" ").value().value().dirs.empty());
  EXPECT_EQ(parse("/a, /b c,").value().value().dirs, (std::vector<std::string>{"/a", "/b c"}));
  EXPECT_TRUE(Fails(parse("/a,b"), absl::StatusCode::kInvalidArgument,
                    "mirror.credential.dirs: 'b' is not an absolute path"));
  const std::vector<std::string> many(kCredentialDirsMax + 1, "/a");
  EXPECT_TRUE(Fails(parse(absl::StrJoin(many, ",")), absl::StatusCode::kInvalidArgument, "100"));
}

}  // namespace
}  // namespace kmirror::client
