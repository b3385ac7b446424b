// The references of the tile ops that move, map and order elements.
#pragma once

#include <map>
#include <optional>
#include <unordered_map>

#include "core/ops/tile/moves/table.hpp"
#include "reference/reference.hpp"
#include "reference/tile/product.hpp"

namespace adjudge::reference::tile {

/// Exact, also for i64.
Real number_at(const Tensor& tensor, int64_t scalar);

/// Whether `x` replaces `best` as the least or greatest so far. A NaN loses to any number.
inline bool beats(const Real& x, const Real& best, bool greatest) {
  return best.is_nan() ? !x.is_nan() : greatest ? x > best : x < best;
}

/// A number of the type `dtype` that is only passed on, though perhaps flushed.
Expectation passed_on(const Real& x, DType dtype, const Profile& profile);

/// A sum in any order.
class Total {
 public:
  /// `rounds` if the term is not a number of the sum's own type, as a product is not.
  void add(const Real& term, bool rounds = false);
  /// Sums are taken in `accumulator`. An integer that does not fit is open.
  Expectation expectation(DType dtype, DType accumulator, const Profile& profile) const;

 private:
  Dot<Real> sum_;
  uint32_t terms_ = 0;
};

/// An op whose `out` is a sum of products of one or two scalars of its inputs. Its gradients are
/// such sums too, so the terms give all of them.
class Polynomial {
 public:
  struct Factor {
    std::string_view input;
    int64_t scalar;
  };

  /// `widens` if sums of 16-bit numbers are taken in f32. Atomics take them in their own type.
  Polynomial(const Case& c, const Profile& profile, bool widens);

  void add(int64_t out, int sign, Factor x, std::optional<Factor> y = std::nullopt);
  /// Any other output than `out` is all zeros.
  Expected finish() const;

 private:
  const Case& case_;
  const Profile& profile_;
  bool widens_;
  Signature signature_;
  bool converts_;
  Tensor seed_;
  std::map<std::string, std::unordered_map<int64_t, Total>, std::less<>> totals_;
};

Expected expect_move(const Case& c, const Profile& profile);
Expected expect_ordering(const Case& c, const Profile& profile);

void add_moves(References& references);

}  // namespace adjudge::reference::tile
