#include "kmirror/adapters/client/internal/config/jaas.h"

#include <algorithm>
#include <optional>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace kmirror::client::internal {
namespace {

class Scanner {
 public:
  explicit Scanner(absl::string_view text) : size_(text.size()), rest_(text) { SkipBlanks(); }

  bool done() const { return rest_.empty(); }

  bool Consume(char symbol) {
    if (done() || rest_.front() != symbol) return false;
    Advance(1);
    return true;
  }

  // A bare word or a quoted string.
  std::optional<std::string> Word() {
    if (done()) return std::nullopt;
    if (rest_.front() == '"' || rest_.front() == '\'') return Quoted();
    std::string word(rest_.substr(0, rest_.find_first_of(" \t\r\n\f=;\"'")));
    if (word.empty()) return std::nullopt;
    Advance(word.size());
    return word;
  }

  absl::Status Expected(absl::string_view what) const {
    return absl::InvalidArgumentError(
        absl::StrCat("expected ", what, " at character ", size_ - rest_.size() + 1));
  }

 private:
  std::optional<std::string> Quoted() {
    std::string value;
    for (size_t i = 1; i < rest_.size();) {
      const char c = rest_[i++];
      if (c == rest_.front()) {
        Advance(i);
        return value;
      }
      value.push_back(c == '\\' && i < rest_.size() ? Unescape(i) : c);
    }
    return std::nullopt;
  }

  // Reads the escape whose backslash is before `i`, and moves `i` past it.
  char Unescape(size_t& i) const {
    constexpr absl::string_view kLetters = "abfnrtv";
    constexpr absl::string_view kControls = "\a\b\f\n\r\t\v";
    const auto octal = [&] { return i < rest_.size() && rest_[i] >= '0' && rest_[i] <= '7'; };
    if (!octal()) {
      const char c = rest_[i++];
      const size_t letter = kLetters.find(c);
      return letter == absl::string_view::npos ? c : kControls[letter];
    }
    int code = 0;
    for (int digits = rest_[i] <= '3' ? 3 : 2; digits > 0 && octal(); --digits) {
      code = code * 8 + (rest_[i++] - '0');
    }
    return static_cast<char>(code);
  }

  void Advance(size_t count) {
    rest_.remove_prefix(count);
    SkipBlanks();
  }

  void SkipBlanks() {
    while (true) {
      rest_ = absl::StripLeadingAsciiWhitespace(rest_);
      const bool block = absl::StartsWith(rest_, "/*");
      if (!block && !absl::StartsWith(rest_, "//")) return;
      const absl::string_view closer = block ? "*/" : "\n";
      const size_t end = rest_.find(closer, 2);
      rest_.remove_prefix(end == absl::string_view::npos ? rest_.size() : end + closer.size());
    }
  }

  size_t size_;
  absl::string_view rest_;
};

bool IsControlFlag(absl::string_view word) {
  constexpr absl::string_view kFlags[] = {"required", "requisite", "sufficient", "optional"};
  return std::ranges::any_of(kFlags, [&](auto flag) { return absl::EqualsIgnoreCase(word, flag); });
}

}  // namespace

absl::StatusOr<LoginModule> ParseJaasConfig(absl::string_view text) {
  Scanner scanner(text);
  const std::optional<std::string> name = scanner.Word();
  if (!name) return scanner.Expected("the name of a login module");
  absl::Status no_flag = scanner.Expected("the word 'required'");
  if (!IsControlFlag(scanner.Word().value_or(""))) return no_flag;

  LoginModule module{.name = *name};
  while (!scanner.done() && !scanner.Consume(';')) {
    const std::optional<std::string> key = scanner.Word();
    if (!key) return scanner.Expected("the name of an option");
    if (!scanner.Consume('=')) return scanner.Expected("'='");
    const std::optional<std::string> value = scanner.Word();
    if (!value) return scanner.Expected("a value with both of its quotes");
    module.options[*key] = *value;
  }
  if (!scanner.done()) return scanner.Expected("nothing after the first login module");
  return module;
}

}  // namespace kmirror::client::internal
