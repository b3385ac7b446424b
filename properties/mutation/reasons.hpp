// Reasons, written down after reading the source, why some mutants are not faults.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/model/mutation_record.hpp"

namespace adjudge::properties::mutation {

/// In each pattern, `*` stands for any text.
struct Reason {
  std::vector<std::string> files;
  std::vector<std::string> sources;    ///< Patterns for the text of the line.
  std::vector<std::string> mutations;  ///< Patterns for MutantRecord::mutation.
  std::vector<std::string> entries{"*"};
  /// If there are any, one must fit one of MutantRecord::reads, or of its `feeds`.
  std::vector<std::string> reads;
  std::vector<std::string> feeds;
  std::vector<std::string> feeds_only;  ///< If there are any, each of its `feeds` must fit one.
  /// `equivalent`, or `within_bounds` for one that admits other bits.
  Fate fate = Fate::equivalent;
  std::string text;

  bool covers(const MutantRecord& mutant) const;
};

/// From each FOLDER/equivalents.json of a kernels folder. Throws InputError.
std::vector<Reason> load_reasons(const std::filesystem::path& kernels);

/// Excuses the survivors that a reason covers. A reason that also covers a killed mutant, or that
/// promises the same bits of one that gave others, excuses nothing: those are returned, for people.
std::vector<std::string> apply_reasons(const std::vector<Reason>& reasons,
                                       std::vector<MutantRecord>& mutants);

}  // namespace adjudge::properties::mutation
