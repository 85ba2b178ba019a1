// Each line of a release's admin_messages.txt has a request's number, version and name, and then a
// request and a response in hex, with every field set. They must stay readable.
#include "kmirror/wire/internal/admin_messages.h"

#include <cstdint>
#include <fstream>
#include <string>

#include "absl/strings/escaping.h"
#include "gtest/gtest.h"

namespace kmirror::wire {
namespace {

struct Line {
  int16_t number = 0;
  int16_t version = 0;
  std::string name;
  std::string request;
  std::string response;
};

// A release that adds a tagged field leaves it out while it is unset, by making it optional.
template <typename Message>
void ExpectSameWhenRewritten(const std::string& hex, int16_t version) {
  const auto message = Decode<Message>(absl::Cord(absl::HexStringToBytes(hex)), version);
  ASSERT_TRUE(message.ok()) << message.status();
  EXPECT_EQ(absl::BytesToHexString(std::string(Encode(*message, version).value())), hex);
}

// False if the line is another request's.
template <typename Request>
bool CheckAs(const Line& line) {
  if (kAdminApi<Request>.key != line.number) return false;
  EXPECT_EQ(kAdminApi<Request>.name, line.name);
  ExpectSameWhenRewritten<RequestMessage<Request>>(line.request, line.version);
  ExpectSameWhenRewritten<ResponseMessage<Request>>(line.response, line.version);
  return true;
}

template <typename... Requests>
bool CheckAsAny(RequestList<Requests...> /*known*/, const Line& line) {
  return (CheckAs<Requests>(line) || ...);
}

// Gives the number of lines.
int CheckEachLineOf(const char* path) {
  std::ifstream file(path);
  int count = 0;
  for (Line line; file >> line.number >> line.version >> line.name >> line.request >> line.response;
       ++count) {
    SCOPED_TRACE(line.name);
    EXPECT_TRUE(CheckAsAny(AdminRequests(), line));
  }
  return count;
}

TEST(AdminMessages, ThoseOfTheFirstReleaseKeepTheirNumbersAndLayouts) {
  EXPECT_EQ(CheckEachLineOf("tests/release/v1_0/admin_messages.txt"), 21);
}

// Its new requests and versions, and the messages to which it added tagged fields.
TEST(AdminMessages, ThoseOfTheSecondReleaseDoToo) {
  EXPECT_EQ(CheckEachLineOf("tests/release/v2_0/admin_messages.txt"), 21);
}

}  // namespace
}  // namespace kmirror::wire
