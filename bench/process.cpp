#include "bench/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <system_error>

#include "core/io/files.hpp"
#include "core/model/error.hpp"

namespace adjudge::bench {
namespace {

double seconds_of(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

std::string last_line(std::string text) {
  text.erase(text.find_last_not_of(" \n") + 1);
  return text.substr(text.rfind('\n') + 1);
}

}  // namespace

Usage run_measured(std::vector<std::string> command, const std::filesystem::path& scratch) {
  const std::filesystem::path log = scratch / "printed.txt";
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  const auto start = std::chrono::steady_clock::now();
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    throw CannotRun(
        fmt::format("cannot start {}: {}", command[0], std::generic_category().message(error)));
  }

  int status = 0;
  rusage used{};
  while (wait4(child, &status, 0, &used) < 0 && errno == EINTR) {
  }
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
  Usage usage{read_file(log), wall.count(), seconds_of(used.ru_utime) + seconds_of(used.ru_stime),
              static_cast<double>(used.ru_maxrss) / 1024};
  if (status != 0) {
    throw CannotRun(fmt::format("{} failed: {}",
                                std::filesystem::path(command[0]).filename().string(),
                                last_line(usage.printed)));
  }
  return usage;
}

}  // namespace adjudge::bench
