// How the substitute tells `adjudge run` what it sees. Without `adjudge run`, as when it is the
// driver of a test, findings and gaps go to standard error.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "device/substitutes/log.hpp"

namespace adjudge::substitutes {

/// Where the program called CUDA.
struct Site {
  uint64_t key = 0;
  /// Stands in any text for "main.cu:12". `adjudge run` looks that up, past the toolkit's frames.
  std::string text() const;
  auto operator<=>(const Site&) const = default;
};

/// Of the call in progress. The first use in a call walks the stack, which takes microseconds.
Site call_site();
/// Of an instruction of the program, and its callers if this thread is at it, in a signal handler.
Site site_of(const void* instruction, const std::string& python_line = {});

struct Finding {
  std::string kernel;  ///< Its name in the PTX; empty if no kernel takes part.
  std::string kind;    ///< "race", "double-free"
  std::string place;   ///< "k.cu:3", a site's text, or two of them with a comma between.
  std::string text;    ///< Starts with the place, and names the host's call site.
};

/// Each of these is told once for a kernel, kind and place. A finding fails the run.
void report(const Finding& finding);
void note(const Finding& finding);
/// Something could not be run or checked, so the run cannot pass. The program goes on.
void leave_unjudged(const std::string& what, const std::string& why);
/// Something is listed as not judged, and the run may pass without it.
void decline(const std::string& what, const std::string& why);
/// As `leave_unjudged`, but the program cannot go on: it ends here, with status 3.
[[noreturn]] void stop(const std::string& what, const std::string& why);
/// Stops for a function, or a use of one, that the substitute does not have.
[[noreturn]] void not_implemented(const std::string& what);

/// What kernels print waits, as on a GPU, until the program waits for some work or ends.
void hold_printed(const std::string& text);
void show_printed();

void tell(Topic topic, const std::vector<std::string>& fields);

}  // namespace adjudge::substitutes
