#include "kmirror/single_node_broker/command_line.h"

#include <iostream>
#include <limits>

#include "CLI/App.hpp"
#include "CLI/Config.hpp"
#include "CLI/Formatter.hpp"
#include "absl/strings/escaping.h"
#include "kmirror/version.h"

namespace kmirror {
namespace {

CLI::Option* Declare(CLI::App& app, const char* name, std::vector<std::string>* target) {
  CLI::Option* option = app.add_option(name, *target);
  // A flag takes one value each time, so that a stray word is not taken for another.
  return option->allow_extra_args(option->get_positional());
}

// CLI11's own handling of std::optional would take an empty value for an absent one.
CLI::Option* Declare(CLI::App& app, const char* name, std::optional<std::string>* target) {
  const auto store = [target](const std::string& value) { *target = value; };
  return app.add_option_function<std::string>(name, store)->take_last();
}

CLI::Option* Declare(CLI::App& app, const char* name, std::string* target) {
  return app.add_option(name, *target)->take_last();
}

template <typename Int>
CLI::Option* Declare(CLI::App& app, const char* name, Int* target) {
  const CLI::Range range(0, int{std::numeric_limits<Int>::max()});
  return app.add_option(name, *target)->take_last()->check(range.description(""));
}

// CLI11 would list every word that it did not expect, and a value among them may be a secret.
std::string Problem(const CLI::App& app, const CLI::ParseError& error) {
  if (app.remaining_size() == 0) return error.what();
  const std::string first = app.remaining().front();
  return "unexpected argument " + first.substr(0, first.find('='));
}

}  // namespace

std::optional<int> CommandLine::Parse(int argc, const char* const* argv) const {
  CLI::App app(description, program);
  for (const Argument& argument : arguments) {
    CLI::Option* option = std::visit(
        [&](auto* target) { return Declare(app, argument.name, target); }, argument.target);
    option->description(argument.help)->type_name(argument.value)->required(argument.required);
    if (argument.needs != nullptr) option->needs(argument.needs);
  }
  app.set_version_flag("--version", std::string(program) + " (kmirror) " KMIRROR_VERSION);
  try {
    app.parse(argc, argv);
    return std::nullopt;
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    std::cerr << program << ": " << absl::CHexEscape(Problem(app, error)) << "; see --help\n";
    return kExitUsage;
  }
}

}  // namespace kmirror
