// From a forward definition to everything that a reference has to say of a case.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "reference/bounds/tape.hpp"

namespace adjudge::reference::traced {

/// The tensors of a case, as one run of a forward definition sees them. Scalars are row-major.
class Part {
 public:
  /// Reading a scalar twice gives the same Number. An integer is read as an exact literal.
  Number read(const std::string& input, int64_t scalar);
  void write(const std::string& output, int64_t scalar, Number value);

 private:
  friend class Derivation;
  using Numbers = std::map<std::pair<std::string, int64_t>, Number>;

  Part(const Case& c, Tape& tape) : case_(c), tape_(tape) {}

  const Case& case_;
  Tape& tape_;
  Numbers inputs_;
  Numbers outputs_;
};

/// The outputs of a validated forward case, or the gradients of an adjoint one, all exactly zero.
Expected blank(const Case& c);

/// Sets what `forward` writes or, for an adjoint case, the gradients of what it reads.
///
/// `forward` runs again for each other way that rounding can take its comparisons, and any one of
/// these answers passes. Other subgradients at a kink are a `convention`. A case may be derived in
/// several parts, which keeps these choices apart, if no two parts share a scalar with a gradient.
void derive(Expected& expected, const Case& c, const Profile& profile,
            const std::function<void(Part&)>& forward);

}  // namespace adjudge::reference::traced
