// Files and processes for tests.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/process/process.hpp"
#include "core/process/temporary_folder.hpp"

namespace adjudge::testing {

class Scratch : public TemporaryFolder {
 public:
  std::filesystem::path write(const std::string& name, std::string_view content) const;
};

/// Sets an environment variable while it lives.
class Variable {
 public:
  Variable(std::string name, const std::string& value);
  Variable(const Variable&) = delete;
  Variable& operator=(const Variable&) = delete;
  ~Variable();

 private:
  std::string name_;
  std::optional<std::string> before_;
};

using adjudge::Finished;

/// Runs a program to its end, in `folder`. `env NAME=VALUE PROGRAM...` sets variables.
Finished run_program(std::vector<std::string> command, const std::filesystem::path& folder = ".");
/// Runs the built `adjudge`.
Finished run_adjudge(std::vector<std::string> arguments, const std::filesystem::path& folder = ".");

/// The checkout that this build was made from.
std::filesystem::path source_root();

/// A file of the optional public test data: in $ADJUDGE_TEST_DATA, or in shared/ beside the
/// checkout. A test skips itself if this is empty.
std::optional<std::filesystem::path> public_file(const std::string& relative);

}  // namespace adjudge::testing
