// From a forward definition to everything that a reference has to say of a case.
#pragma once

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "reference/bounds/tape.hpp"

namespace adjudge::reference::traced {

/// The tensors of a case, as one run of a forward definition sees them. Scalars are row-major.
class Part {
 public:
  Part(const Case& c, Tape& tape) : case_(c), tape_(tape) {}

  /// Reading a scalar twice gives the same Number. An integer is read as an exact literal.
  Number read(const std::string& input, int64_t scalar);
  void write(const std::string& output, int64_t scalar, Number value);
  /// The same, for a whole tensor.
  std::vector<Number> read(const std::string& input);
  void write(const std::string& output, std::span<const Number> values);

 private:
  friend class Derivation;
  /// By tensor, and then by scalar.
  template <class T>
  using Scalars = std::map<std::string, std::map<int64_t, T>>;

  Number read(const Tensor& input, int64_t scalar, std::map<int64_t, Number>& known);

  const Case& case_;
  Tape& tape_;
  Scalars<Number> inputs_;
  Scalars<Number> outputs_;
};

/// The outputs of a validated forward case, or the gradients of an adjoint one, all exactly zero.
Expected blank(const Case& c);

/// Sets what `forward` writes or, for an adjoint case, the gradients of what it reads.
///
/// `forward` runs again for each other way that rounding can take its comparisons, and any one of
/// these answers passes. Other subgradients at a kink are a `convention`. A case may be derived in
/// several parts, which keeps these choices apart, if no two parts share a scalar with a gradient.
void derive(Expected& expected, const Case& c, const Profile& profile,
            const std::function<void(Part&)>& forward, Author author = Author::adjudge);

}  // namespace adjudge::reference::traced
