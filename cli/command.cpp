#include "cli/command.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <new>
#include <optional>

#include "core/io/text.hpp"
#include "core/model/error.hpp"
#include "reports/progress.hpp"

namespace adjudge::cli {
namespace {

/// CLI11 would take "-1" or "010" for an unsigned number and give a surprise.
uint64_t parse_count(const std::string& option, const std::string& text) {
  if (const auto value = number_from<uint64_t>(text)) return *value;
  throw CLI::ValidationError(option,
                             fmt::format("'{}' is not a whole number from 0 to 2^64 - 1", text));
}

CLI::Option* bind(CLI::App& app, const Option& option) {
  if (const auto* flag = std::get_if<bool*>(&option.target))
    return app.add_flag(option.name, **flag, option.help);
  if (const auto* text = std::get_if<std::string*>(&option.target)) {
    return app.add_option(option.name, **text, option.help)->capture_default_str();
  }
  if (const auto* count = std::get_if<uint64_t*>(&option.target)) {
    const auto store = [name = option.name, target = *count](const std::string& text) {
      *target = parse_count(name, text);
    };
    return app.add_option_function<std::string>(option.name, store, option.help);
  }
  // An option takes one value each time, so that it cannot swallow a positional argument.
  return app
      .add_option(option.name, *std::get<std::vector<std::string>*>(option.target), option.help)
      ->allow_extra_args(!option.name.starts_with('-'));
}

void add_command(CLI::App& app, const Command& command) {
  CLI::App* sub = app.add_subcommand(command.name, command.summary);
  if (command.hidden) sub->group("");
  sub->footer(command.examples.empty() ? "" : "Examples:\n" + command.examples);
  for (const Option& option : command.options) {
    CLI::Option* bound = bind(*sub, option)->required(option.required);
    if (!option.value_name.empty()) bound->type_name(option.value_name);
    if (!option.choices.empty()) bound->check(CLI::IsMember(option.choices));
    // An unset variable in a script must not turn into the default.
    if (!std::holds_alternative<bool*>(option.target))
      bound->check(
          [](const std::string& value) { return value.empty() ? "the value is empty" : ""; });
  }
}

/// CLI11 stops at its first objection, so it may not have stored what it had read by then.
void abandon(const Command& command, const CLI::App& parsed) {
  for (const Option& option : command.options) {
    const std::vector<std::string>& given =
        parsed.get_option(option.name.substr(0, option.name.find(',')))->results();
    if (given.empty()) continue;
    if (const auto* text = std::get_if<std::string*>(&option.target)) **text = given.back();
    if (const auto* list = std::get_if<std::vector<std::string>*>(&option.target)) **list = given;
  }
  try {
    command.abandon();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "adjudge: %s\n", error.what());
  }
}

ExitStatus complain(ExitStatus status, const char* message) {
  std::fprintf(stderr, "adjudge: %s\n", message);
  return status;
}

ExitStatus run_guarded(const Command& command) {
  try {
    std::optional<reports::Heartbeat> heartbeat;
    if (!command.hidden) heartbeat.emplace();
    const ExitStatus status = command.run();
    if (std::ferror(stdout) != 0) return complain(kCouldNotRun, "cannot write to standard output");
    return status;
  } catch (const InputError& error) {
    return complain(kBadInput, error.what());
  } catch (const Crash& error) {
    return complain(kFindings, error.what());
  } catch (const std::bad_alloc&) {
    return complain(kCouldNotRun, "out of memory");
  } catch (const std::exception& error) {
    return complain(kCouldNotRun, error.what());
  }
}

}  // namespace

int dispatch(const std::vector<Command>& commands, int argc, char** argv) {
  // fmt formats straight into glibc's buffer, and runs past its end once a flush has failed.
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  CLI::App app("Holds CUDA kernels and their adjoints against high-precision references.",
               "adjudge");
  app.set_version_flag("--version", "adjudge " ADJUDGE_VERSION);
  app.require_subcommand(0, 1);
  app.get_formatter()->enable_footer_formatting(false);
  app.footer(
      "Examples:\n"
      "  adjudge check            judge every kernel, on a GPU or the emulator\n"
      "  adjudge check --help     one command's options and examples\n\n"
      "Exit status: 0 clean, 1 findings, 2 bad usage or input, 3 could not run or judge.");
  for (const Command& command : commands) add_command(app, command);
  for (const Command& command : commands) {
    if (command.rest == nullptr || argc < 2 || command.name != argv[1]) continue;
    char** const dashes = std::find(argv, argv + argc, std::string_view("--"));
    command.rest->assign(std::min(dashes + 1, argv + argc), argv + argc);
    argc = static_cast<int>(dashes - argv);
  }
  try {
    // CLI11 would take the next word for the value of "--out=".
    std::vector<std::string> words;
    for (int i = argc - 1; i > 0; --i) {
      const std::string_view word = argv[i];
      const bool empty = word.starts_with("--") && word.find('=') == word.size() - 1;
      if (empty) words.emplace_back();
      words.emplace_back(word.substr(0, word.size() - (empty ? 1 : 0)));
    }
    app.parse(words);
  } catch (const CLI::ParseError& error) {
    if (app.exit(error) == 0) return std::ferror(stdout) == 0 ? kClean : kCouldNotRun;
    for (const Command& command : commands) {
      if (command.abandon && app.got_subcommand(command.name))
        abandon(command, *app.get_subcommand(command.name));
    }
    return kBadInput;
  }
  for (const Command& command : commands) {
    if (app.got_subcommand(command.name)) return run_guarded(command);
  }
  fmt::print(stderr, "{}", app.help());
  return kBadInput;
}

}  // namespace adjudge::cli
