// What a command is made of. CLI11 does the parsing, in command.cpp alone, as it is slow to
// compile.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <variant>
#include <vector>

namespace adjudge::cli {

enum ExitStatus : uint8_t { kClean = 0, kFindings = 1, kBadInput = 2, kCouldNotRun = 3 };

struct Option {
  /// "--seed" or "-I,--include"; a name without dashes is positional.
  std::string name;
  /// Where the value goes; what it holds beforehand is the default. A bool is a flag, and a list
  /// takes the option any number of times.
  std::variant<bool*, uint64_t*, std::string*, std::vector<std::string>*> target;
  std::string help;
  std::string value_name;  ///< "FILE"
  std::vector<std::string> choices;
  bool required = false;
};

struct Command {
  std::string name;
  std::string summary;
  std::string examples;  ///< Lines shown under --help.
  /// Their targets live as long as `run`, usually in a shared_ptr that it captures.
  std::vector<Option> options;
  std::function<ExitStatus()> run;
  bool hidden = false;
  /// Optional: called in place of `run` if the options are refused. Those that take text are set.
  std::function<void()> abandon;
  /// Optional: takes the words after "--", as they are.
  std::vector<std::string>* rest = nullptr;
};

/// Parses the arguments, runs the chosen command, and turns errors into a message and a status.
int dispatch(const std::vector<Command>& commands, int argc, char** argv);

}  // namespace adjudge::cli
