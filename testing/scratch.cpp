#include "testing/scratch.hpp"

#include <cstdlib>

#include "core/io/files.hpp"

namespace adjudge::testing {

namespace fs = std::filesystem;

fs::path Scratch::write(const std::string& name, std::string_view content) const {
  write_file_atomically(path() / name, content);
  return path() / name;
}

Variable::Variable(std::string name, const std::string& value) : name_(std::move(name)) {
  if (const char* before = std::getenv(name_.c_str())) before_ = before;
  ::setenv(name_.c_str(), value.c_str(), 1);
}

Variable::~Variable() {
  if (before_) {
    ::setenv(name_.c_str(), before_->c_str(), 1);
  } else {
    ::unsetenv(name_.c_str());
  }
}

Finished run_program(std::vector<std::string> command, const fs::path& folder) {
  command.insert(command.begin(), {"env", "-C", folder});
  return run_to_end(std::move(command));
}

Finished run_adjudge(std::vector<std::string> arguments, const fs::path& folder) {
  arguments.insert(arguments.begin(), installation_root() / "bin" / "adjudge");
  return run_program(std::move(arguments), folder);
}

fs::path source_root() {
  // In a build tree the kernels folder is a link to device/kernels in the checkout.
  return fs::canonical(installation_root() / "share/adjudge/kernels").parent_path().parent_path();
}

std::optional<fs::path> public_file(const std::string& relative) {
  const char* chosen = std::getenv("ADJUDGE_TEST_DATA");
  fs::path file =
      (chosen != nullptr ? fs::path(chosen) : source_root().parent_path() / "shared") / relative;
  if (!fs::exists(file)) return std::nullopt;
  return file;
}

}  // namespace adjudge::testing
