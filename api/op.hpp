// Adding an op of your own, from its forward formula and a generator. See docs/library.md.
#pragma once

#include <initializer_list>
#include <optional>

#include "api/check.hpp"
#include "api/numbers.hpp"
#include "core/ops/texture/options.hpp"
#include "properties/suites/data.hpp"

namespace adjudge {

using properties::Draw;
using properties::Random;
using properties::Style;
/// Not a function of its own, which a call would confuse with the one beside Random.
inline constexpr auto& make_tensor = properties::make_varied_tensor;

using AddressMode = texture::Address;

/// How a texture is read. docs/texture.md says what each field means.
struct Sampler {
  std::vector<AddressMode> address;  ///< One for each coordinate.
  bool linear = true;
  bool normalized = false;
  /// The type of integer texels that are to be read as x / max.
  std::optional<DType> decodes;
};

/// One sample of [W,C], [H,W,C] or [D,H,W,C] texels at u, v, w: a Number for each channel. A
/// missing C axis is 1. It has the bounds of `texture.sample`, and gradients to texels and
/// coordinates.
std::vector<Number> sample_texture(const Numbers& texels, std::vector<Number> coordinates,
                                   const Sampler& sampler);

/// One case, as a forward formula sees it.
class Formula {
 public:
  virtual ~Formula() = default;
  virtual const Params& params() const = 0;
  /// `value()` gives an integer input as an index.
  virtual Numbers input(const std::string& name) = 0;
  /// Declares an output, which starts as zeros. Its type defaults to the widest of the inputs'.
  /// Shapes may follow the params, the inputs' shapes and integer inputs, but no other data.
  virtual Numbers output(const std::string& name, const Shape& shape,
                         std::optional<DType> dtype = std::nullopt) = 0;
  /// Declares an output that holds a copy of `values`.
  Numbers output(const std::string& name, const Numbers& values,
                 std::optional<DType> dtype = std::nullopt);
};

struct UserOp {
  std::string name;  ///< Letters, digits, `_`, `-` and `.`.
  /// The adjoint and every bound are derived from it. Many threads call it at once.
  std::function<void(Formula&)> reference;
  /// Gives a case's `inputs`, and any `params` and `seeds`, with the same names each time. All its
  /// randomness must come from the Draw.
  std::function<Case(Draw&)> generate;
  std::vector<std::string> constants;  ///< The float inputs that have no gradient.
  int cases = 40;                      ///< In the quick tier, beside those of the laws.
};

/// Judges a kernel by the op's generated cases and by the laws of every op. It throws as the other
/// `check` does. One name must not stand for two ops in checks that run at the same time.
CheckResult check(const CudaKernel& kernel, const UserOp& op, const CheckOptions& options = {});

}  // namespace adjudge
