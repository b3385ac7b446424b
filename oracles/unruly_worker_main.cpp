// For worker_test: a worker that misbehaves as the case's op says, and otherwise echoes the case.
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "core/io/files.hpp"
#include "core/model/error.hpp"
#include "core/process/child_process.hpp"
#include "core/process/untimed.hpp"
#include "oracles/worker.hpp"

namespace adjudge::oracles {
namespace {

void hang() {
  while (true) ::pause();
}

class Unruly : public Implementation {
 public:
  Description describe() override {
    return {"unruly", "cpu", "a \"test\"", "none", {"a", "b"}, {true, false}};
  }

  Outputs run(const Case& c) override {
    std::printf("%s\nlast words\n", std::string(c.op == "print" ? 1 << 20 : 0, '.').c_str());
    std::fflush(stdout);
    if (c.op == "input") throw InputError("bad input");
    if (c.op == "cannot run") throw CannotRun("no GPU");
    if (c.op == "unsupported") throw Unsupported("not this");
    if (c.op == "cannot judge") throw CannotJudge("beyond us");
    if (c.op.starts_with("compile")) {
      const Untimed compiling;
      ::sleep(1);
    }
    if (c.op == "crash") throw Crash("context lost");
    if (c.op == "throw") throw std::out_of_range("index 7");
    if (c.op == "garbage" && ::write(3, "Traceback", 9) > 0) hang();
    if (c.op == "reply") send_to_parent({c.params.text("header"), "12345678"});
    if (c.op == "fork and hang" || c.op == "fork and die") {
      const pid_t child = ::fork();
      if (child == 0) hang();
      write_file_atomically(c.params.text("pids"),
                            std::to_string(::getpid()) + " " + std::to_string(child));
    }
    if (c.op.ends_with("hang")) hang();
    if (c.op.ends_with("die")) std::raise(SIGTERM);
    if (c.op == "exit") std::_Exit(0);
    return {.outputs = c.inputs, .findings = {std::to_string(::getpid())}};
  }
};

}  // namespace
}  // namespace adjudge::oracles

// NOLINTNEXTLINE(bugprone-exception-escape): an escape fails the test, as it should.
int main(int argc, char** argv) {
  using namespace adjudge;
  const std::string mode = argc > 1 ? argv[1] : "";
  if (mode == "parent") {
    oracles::open_worker({{argv[0]}})
        ->run({.op = "fork and hang", .params = {{"pids", std::string(argv[2])}}});
  }
  std::puts("a banner");
  std::fflush(stdout);
  if (mode == "exit") return 7;
  return oracles::serve([&] {
    if (mode == "refuse") throw InputError("no such file");
    return std::make_unique<oracles::Unruly>();
  });
}
