#include "cli/commands.hpp"

int main(int argc, char** argv) {
  using namespace adjudge::cli;
  return dispatch(
      {check_command(), accuracy_command(), list_command(), eval_command(), launch_command(),
       run_command(), compile_command(), lint_command(), mutate_command(), bench_command(),
       report_command(), calibrate_command(), worker_command(), serve_command(), session_command()},
      argc, argv);
}
