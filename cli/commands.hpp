// The commands, each in the file of its name.
#pragma once

#include "cli/command.hpp"

namespace adjudge::cli {

Command check_command();
Command accuracy_command();
Command list_command();
Command eval_command();
Command launch_command();
Command run_command();
Command compile_command();
Command lint_command();
Command mutate_command();
Command bench_command();
Command report_command();
Command calibrate_command();
Command worker_command();
Command serve_command();
Command session_command();

}  // namespace adjudge::cli
