// What the builtins of random numbers and noise mean. The stream is exact, and each sampler is a
// formula of its draws, on the current tape.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "core/ops/random/builtins.hpp"
#include "reference/bounds/number.hpp"

namespace adjudge::reference::random {

using adjudge::random::Overload;
using traced::Number;
using Numbers = std::vector<Number>;

class Stream {
 public:
  explicit Stream(int64_t state) : state_(static_cast<uint32_t>(state)) {}
  /// rand_init
  static Stream from(int64_t seed, std::optional<int64_t> offset = std::nullopt);

  uint32_t state() const { return state_; }
  uint32_t bits();
  /// A multiple of 2^-24 in [0, 1).
  double uniform() { return (bits() >> 8) / 0x1p24; }
  /// The same, as an f32 on the tape.
  Number number() { return traced::constant(uniform(), DType::f32); }

 private:
  uint32_t state_;
};

/// An integer, or the components of a float or a vector.
struct Operand {
  int64_t integer = 0;
  Numbers reals;
};

struct Outcome {
  Operand value;
  uint32_t state = 0;  ///< Afterwards.
};

/// Any builtin but sample_cdf, with every argument. Empty where rounding leaves the rest of the
/// stream open, or beyond the op's limits. An integer range must not be empty, nor a period 0.
std::optional<Outcome> call(const Overload& overload, std::span<const Operand> arguments);

/// The first index from `begin` on that is not `below`, and at most `end - 1`. It probes as Warp
/// does, so the answer is the same for unsorted data too.
int64_t lower_bound(int64_t begin, int64_t end, const std::function<bool(int64_t)>& below);

/// `periods` is empty for noise that does not repeat.
Number noise(uint32_t state, const Numbers& point, std::span<const Operand> periods);
Numbers curl_noise(uint32_t state, const Numbers& point, int64_t octaves, Number lacunarity,
                   Number gain);

}  // namespace adjudge::reference::random
