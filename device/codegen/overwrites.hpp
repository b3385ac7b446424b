// The overwrite analysis. The reverse pass reads arrays again, so it goes wrong if one was written
// after the forward pass read it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "device/codegen/ir.hpp"

namespace adjudge::codegen {

/// Where an array is read or written.
struct Access {
  const Function* function;
  syntax::Span span;

  /// "a.py:7"
  std::string place() const;
};

/// One parameter is written where a read of another, or of the same, may have come before.
struct Sequence {
  size_t read_parameter;
  size_t written_parameter;
  Access read;
  Access write;
};

/// What a function does to the arrays behind its parameters, by their positions. It follows views,
/// aliases and calls. A read is left out if it only adds to the element that it came from.
struct Accesses {
  std::map<size_t, Access> reads;
  std::vector<std::pair<size_t, Access>> writes;
  std::vector<Sequence> sequences;
};

/// A kernel that has no reverse pass reads nothing again, so it has only writes.
Accesses accesses_of(const Function& kernel);

/// "a.py:9:5: warning: in 'k': the array 'x' is written after READ, ...", with the source line.
std::string overwrite_warning(const Function& kernel, size_t parameter, const Access& write,
                              const std::string& read);

/// The diagnostics for one kernel whose arrays are all apart.
std::vector<std::string> lint(const Function& kernel);

}  // namespace adjudge::codegen
