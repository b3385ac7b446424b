// What is known of each integer register for every input: a range, and bits.
#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "properties/mutation/operators.hpp"

namespace adjudge::properties::mutation {

/// Of a signed number of `width` bits. A predicate has one bit, so true is -1.
struct Fact {
  int width = 64;
  int64_t low = INT64_MIN;
  int64_t high = INT64_MAX;
  uint64_t zeros = 0;  ///< Bits known to be 0.
  uint64_t ones = 0;

  static Fact any(int width);
  static Fact exactly(int width, uint64_t bits);
  bool is_constant() const { return low == high; }
  bool admits(uint64_t bits) const;
  /// The bits that may be either.
  uint64_t unknown() const;
  bool operator==(const Fact&) const = default;
};

int width_of(Type type);
uint64_t mask_of(int width);

/// Facts that hold wherever a register is read, in a function and in one mutant of it alike.
class Facts {
 public:
  /// `mutant` may stand in the place of node `index`. They hold for every thread of a block, or for
  /// one `thread`.
  Facts(const Dataflow& flow, int index, const Statement& mutant,
        std::optional<ptx::Extent> thread = {});

  Fact operator()(std::string_view name) const;

 private:
  bool learn(const Statement& instruction, const Dataflow::Registers& writes, bool widen);

  std::map<std::string_view, Fact> known_;
};

/// The facts, perhaps with one register taken to hold certain bits.
struct Lookup {
  const Facts& facts;
  std::string_view assumed;
  uint64_t bits = 0;

  /// A source, read as a number of `width` bits.
  Fact source(const Term& term, int width) const;
  /// Of an instruction's result. For integer arithmetic on constants it is a constant.
  Fact result(const Statement& instruction) const;
};

}  // namespace adjudge::properties::mutation
