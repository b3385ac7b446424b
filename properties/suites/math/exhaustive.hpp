// Tries every input of a unary f32 builtin.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "core/model/record.hpp"
#include "core/ops/math/builtins.hpp"

namespace adjudge::properties::math {

/// Whether it takes one f32 scalar to another.
bool is_unary(const adjudge::math::Builtin& builtin);

/// The 2^23 numbers that share a sign and an exponent.
struct Binade {
  std::string op;
  uint32_t first_bits = 0;
  std::string id;  ///< "math.sin/f32/exhaustive/+2^-3"
};

/// Those whose ids match any pattern. Throws InputError for a pattern that matches none.
std::vector<Binade> select_binades(const std::vector<std::string>& patterns);

struct BinadeResult {
  Record record;
  float worst_input = 0;  ///< The first that has the record's largest error in ULP.
};

/// Stops at the first input that fails, and saves that under `out`. Throws InputError for an
/// implementation that does not compute in f32.
BinadeResult try_binade(Implementation& implementation, const Binade& binade,
                        const std::filesystem::path& out);

}  // namespace adjudge::properties::math
