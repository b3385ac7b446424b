#include "testing/scratch.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <system_error>

#include "core/io/files.hpp"

namespace adjudge::testing {

namespace fs = std::filesystem;

Scratch::Scratch() {
  std::string name = fs::temp_directory_path() / "adjudge-test-XXXXXX";
  if (::mkdtemp(name.data()) == nullptr)
    throw std::system_error(errno, std::generic_category(), name);
  path_ = name;
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

fs::path Scratch::write(const std::string& name, std::string_view content) const {
  write_file_atomically(path_ / name, content);
  return path_ / name;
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

Finished run_program(const std::vector<std::string>& command, const fs::path& folder) {
  const Scratch streams;
  const fs::path out = streams.path() / "out";
  const fs::path err = streams.path() / "err";
  std::vector<std::string> words{"env", "-C", folder};
  words.insert(words.end(), command.begin(), command.end());
  std::vector<char*> argv(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) argv[i] = words[i].data();

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT, 0600);
  pid_t child = 0;
  const int error = posix_spawnp(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), command.front());

  int status = 0;
  ::waitpid(child, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read_file(out),
          read_file(err)};
}

Finished run_adjudge(std::vector<std::string> arguments, const fs::path& folder) {
  arguments.insert(arguments.begin(), installation_root() / "bin" / "adjudge");
  return run_program(arguments, folder);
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
