// The device memory in which kernels lay out the arguments of their launches.
#pragma once

#include <cstdint>
#include <vector>

namespace adjudge::substitutes {

/// Those of one run. No two overlap, since threads that fill them would seem to race.
class ParameterBuffers {
 public:
  ParameterBuffers() = default;
  ParameterBuffers(const ParameterBuffers&) = delete;
  ParameterBuffers& operator=(const ParameterBuffers&) = delete;
  ~ParameterBuffers();

  /// 0 if no kernel has so many bytes of parameters.
  uint64_t take(uint64_t bytes);
  /// Of any run.
  static bool holds(uint64_t address);

 private:
  std::vector<uint64_t> chunks_;
  uint64_t used_ = 0;  ///< Of the last.
};

}  // namespace adjudge::substitutes
