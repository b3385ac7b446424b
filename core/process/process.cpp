#include "core/process/process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <system_error>

#include "core/io/files.hpp"
#include "core/model/error.hpp"

namespace adjudge {
namespace {

constexpr int kLifeline = 4;

/// `streams` become the child's descriptors from 1 on. One that is set `apart` leads a process
/// group, so that it can be killed with all it starts.
pid_t spawn(std::vector<std::string>& command, const std::array<int, kLifeline>& streams,
            bool apart) {
  std::vector<char*> argv(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) argv[i] = command[i].data();
  // Copies beyond the numbers that are being given out, since those might overwrite the originals.
  std::vector<Descriptor> copies;
  copies.reserve(streams.size());
  for (const int stream : streams) {
    copies.push_back(stream < 0
                         ? Descriptor()
                         : opened_for_child(::fcntl(stream, F_DUPFD_CLOEXEC, kLifeline + 1)));
  }
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (apart) posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  for (int i = 0; i < kLifeline; ++i) {
    if (streams[i] >= 0) posix_spawn_file_actions_adddup2(&actions, copies[i].get(), i + 1);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  // A child would inherit the signals that this thread blocks.
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes,
                           (apart ? POSIX_SPAWN_SETPGROUP : 0) | POSIX_SPAWN_SETSIGMASK);
  pid_t pid = 0;
  const int error = posix_spawnp(&pid, argv[0], &actions, &attributes, argv.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error == 0) return pid;
  throw CannotRun(
      fmt::format("cannot start {}: {}", command[0], std::generic_category().message(error)));
}

double seconds_of(const timeval& time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

}  // namespace

Descriptor opened_for_child(int result) {
  if (result >= 0) return Descriptor(result);
  throw CannotRun("cannot start a process: " + std::generic_category().message(errno));
}

Process::Process(std::vector<std::string> command, const Descriptor& out, const Descriptor& err,
                 const Descriptor& channel) {
  start(command, out.get(), err.get(), channel.get());
}

Process::Process(std::vector<std::string> command) { start(command, -1, -1, -1); }

void Process::start(std::vector<std::string>& command, int out, int err, int channel) {
  const bool apart = out >= 0;
  std::array<int, 2> pipe{-1, -1};
  const Descriptor theirs = opened_for_child(::pipe2(pipe.data(), O_CLOEXEC) == 0 ? pipe[0] : -1);
  lifeline_ = Descriptor(pipe[1]);
  pid_ = spawn(command, {out, err, channel, theirs.get()}, apart);
  // However we die, our end of this pipe closes, and the kernel then kills the child's group. That
  // needs no help from a child that hangs, and unlike PR_SET_PDEATHSIG is not tied to this thread.
  ::fcntl(theirs.get(), F_SETOWN, apart ? -pid_ : pid_);
  ::fcntl(theirs.get(), F_SETSIG, SIGKILL);
  ::fcntl(theirs.get(), F_SETFL, O_ASYNC);
}

bool Process::has_ended() const {
  // Left unreaped, the child keeps its number, so that `end` cannot kill a stranger.
  siginfo_t info{};
  return pid_ == 0 || ::waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) != 0 ||
         info.si_pid != 0;
}

void Process::send(int signal) const {
  if (pid_ != 0) ::kill(pid_, signal);
}

Ending Process::wait() {
  siginfo_t info{};
  while (::waitid(P_PID, pid_, &info, WEXITED | WNOWAIT) != 0 && errno == EINTR) continue;
  return end();
}

Ending Process::end() {
  if (pid_ == 0) return {};
  ::kill(-pid_, SIGKILL);
  ::kill(pid_, SIGKILL);  // In case it left its group.
  int status = 0;
  rusage used{};
  while (::wait4(pid_, &status, 0, &used) < 0 && errno == EINTR) continue;
  pid_ = 0;
  const int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  return {signal == 0 ? WEXITSTATUS(status) : 128 + signal, signal,
          seconds_of(used.ru_utime) + seconds_of(used.ru_stime),
          static_cast<double>(used.ru_maxrss) / 1024};
}

Finished run_to_end(std::vector<std::string> command) {
  const Descriptor out = opened_for_child(::memfd_create("out", MFD_CLOEXEC));
  const Descriptor err = opened_for_child(::memfd_create("err", MFD_CLOEXEC));
  const auto start = std::chrono::steady_clock::now();
  const Ending ending = Process(std::move(command), out, err).wait();
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - start;
  const auto text_of = [](const Descriptor& file) {
    return read_file(fmt::format("/proc/self/fd/{}", file.get()));
  };
  return {ending, text_of(out), text_of(err), wall.count()};
}

}  // namespace adjudge
