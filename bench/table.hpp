// Figures as text for people, and as JSON.
#pragma once

#include <string>

#include "bench/figure.hpp"

namespace adjudge::bench {

struct Measured {
  uint64_t seed = 0;
  std::string processor;
  std::string gpu;  ///< Empty if none ran.
  std::string compiler;
  Figures figures;
  std::string architecture;  ///< That the emulator was timed as. Counts are always for sm_90.
};

/// One line for a terminal.
std::string to_line(const Figure& figure);
std::string to_markdown(const Measured& measured);
std::string to_json(const Measured& measured);

}  // namespace adjudge::bench
