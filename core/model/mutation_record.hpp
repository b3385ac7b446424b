// What a mutation run found: how many planted changes the gate noticed, and which it did not.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/model/implementation.hpp"

namespace adjudge {

struct SourceLine {
  std::string file;  ///< In the kernels folder; empty if the PTX does not say.
  uint32_t line = 0;
  std::string text;  ///< Without its indent.
  auto operator<=>(const SourceLine&) const = default;
};

enum class Fate : uint8_t {
  killed,
  survived,
  equivalent,     ///< For a stated reason, no input gives another result.
  within_bounds,  ///< For a stated reason, its results differ but the op allows them.
  unloadable,     ///< Not valid PTX, so it counts nowhere.
};

struct MutantRecord {
  std::string family;
  std::string entry;  ///< The kernel's C++ name.
  SourceLine source;
  uint32_t ptx_line = 0;
  std::string kind;      ///< "operator", "comparison", "constant", ...
  std::string mutation;  ///< Without register names: "add.s32 _, _, 1 -> sub.s32 _, _, 1".
  std::string before;    ///< The PTX itself.
  std::string after;
  /// Without register names: the instructions that write its sources, and that read its result.
  std::vector<std::string> reads;
  std::vector<std::string> feeds;

  Fate fate = Fate::survived;
  /// If killed: "judge", "checker", "runaway", "convention" or "crash". If it survived:
  /// "unreached", "same-bits" or "other-bits". Otherwise "proved" or "labelled".
  std::string how;
  std::string detail;  ///< The killer's diagnostic, or the reason.
  std::string killer;  ///< The id and direction of the result that failed.
  int64_t cases = 0;   ///< Those that ran on it.
};

struct MutationRun {
  Description implementation;
  uint64_t seed = 0;
  std::vector<std::string> patterns;
  int64_t cases = 0;                  ///< In the clean pass.
  int64_t entries = 0;                ///< The kernels that they launched.
  int64_t population = 0;             ///< All mutants of those kernels.
  std::vector<MutantRecord> mutants;  ///< The sample, by family and source line.
  int64_t lines = 0;                  ///< CUDA lines that have code in those kernels.
  std::vector<SourceLine> lines_not_run;
  /// Stated reasons that a kill has shown to be false. They excuse nothing.
  std::vector<std::string> refuted_reasons;
};

}  // namespace adjudge
