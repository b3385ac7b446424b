// Counts or times the kernels that an implementation launches for a case.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "bench/benchmark.hpp"

namespace adjudge::bench {

struct Reading {
  std::shared_ptr<const std::string> ptx;
  std::string entry;
  device::Counts counts;
  double seconds = 0;
};
using Readings = std::vector<Reading>;

/// For one thread at a time.
class Meter {
 public:
  /// Opens the implementation on a stand-in for `device` that watches its launches.
  Meter(std::shared_ptr<device::Device> device, const Opener& open);

  /// Throws WrongResult unless the case passes in its direction.
  void verify(const Case& c);
  /// One for each launch: counts on the emulator, times on a GPU.
  Readings read(const Case& c);

  struct Log;

 private:
  std::shared_ptr<Log> log_;
  std::unique_ptr<Implementation> implementation_;
};

/// Opens the kernels of the setting.
Opener our_kernels(const Setting& setting);

/// The case as a forward run and, if it has seeds, as a run of the adjoint.
std::vector<Case> passes_of(const Case& c);

}  // namespace adjudge::bench
