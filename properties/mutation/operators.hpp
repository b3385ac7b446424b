// The ways in which one PTX instruction can go wrong and still be valid PTX.
#pragma once

#include <string>
#include <vector>

#include "device/ptx/dataflow.hpp"

namespace adjudge::properties::mutation {

using ptx::Dataflow;
using ptx::Statement;
using ptx::Term;
using ptx::Type;

struct Mutation {
  enum class Form : uint8_t {
    replaced,    ///< By `instruction`.
    dropped,     ///< Nothing takes its place.
    cut,         ///< Its float result loses the low `cut_bits` bits of its significand.
    not_atomic,  ///< A load, an addition and a store.
  };

  /// "operator", "comparison", "constant", "rounding", "precision", "index", "store", "atomic" or
  /// "barrier".
  std::string_view kind;
  Form form = Form::replaced;
  Statement instruction;  ///< The original, unless it is replaced.
  int cut_bits = 0;

  /// The PTX that stands in the original's place.
  std::string code() const;
  /// The same in every kernel that has such an instruction: it names no register.
  std::string summary(const Statement& original) const;
};

/// Always in the same order.
std::vector<Mutation> mutations_of(const Statement& instruction);

}  // namespace adjudge::properties::mutation
