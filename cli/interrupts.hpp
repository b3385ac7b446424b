// What a run says when it is interrupted.
#pragma once

#include <string>

namespace adjudge::cli {

/// Gives SIGINT and SIGTERM to a thread that ends the process with them. Call it before any other
/// thread starts. A handler would not do: NVRTC puts its own in place while it compiles.
void watch_interrupts();

/// What that thread prints first.
void set_last_words(std::string words);

}  // namespace adjudge::cli
