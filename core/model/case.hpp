// One call of one op: everything needed to run it again and get the same result.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/model/tensor.hpp"

namespace adjudge {

enum class Direction : uint8_t { forward, adjoint };
std::string_view name_of(Direction direction);

/// An op's options. A getter throws InputError if the value is missing or of another type.
/// After `validate` every param with a default is present.
class Params {
 public:
  using Words = std::vector<std::string>;
  using Value = std::variant<bool, int64_t, double, std::string, Words>;
  using Map = std::map<std::string, Value, std::less<>>;

  Params() = default;
  Params(std::initializer_list<Map::value_type> values) : values_(values) {}

  bool has(std::string_view name) const { return values_.contains(name); }
  bool flag(std::string_view name) const;
  int64_t integer(std::string_view name) const;
  const std::string& text(std::string_view name) const;
  const Words& words(std::string_view name) const;
  void set(const std::string& name, Value value) { values_[name] = std::move(value); }
  const Map& all() const { return values_; }
  bool operator==(const Params&) const = default;

 private:
  Map values_;
};

/// A half-open range of indices.
struct Range {
  int64_t begin = 0;
  int64_t end = 0;
  bool operator==(const Range&) const = default;
};

/// How to launch. None of it may move a result beyond its bound.
struct LaunchOptions {
  int block = 0;     ///< Threads in a block; 0 leaves it to the launcher.
  int64_t grid = 0;  ///< The most blocks to launch; 0 leaves it to the launcher.
  uint64_t schedule =
      0;              ///< Seeds the emulator's order of warps and atomics; 0 is the natural order.
  bool fuse = false;  ///< Whether the emulator fuses the mul and add pairs that ptxas may fuse.
  /// The work items (samples, pixels, batches) to judge, sorted and disjoint; empty for all of
  /// them. The emulator runs only the blocks that hold these, so that a case near 2^31 items costs
  /// little.
  std::vector<Range> windows;
  bool operator==(const LaunchOptions&) const = default;
};

struct Case {
  std::string op;
  std::string
      variant;  ///< Which of the op's kernel variants runs; `validate` fills in the default.
  Params params;
  TensorMap inputs;
  /// By output name. Having seeds, even none, makes this a run of the adjoint. A missing seed is
  /// zero.
  std::optional<TensorMap> seeds;
  /// The inputs whose gradients are wanted; all that have one if absent.
  std::optional<std::set<std::string, std::less<>>> wants;
  /// What gradient buffers hold beforehand, by input name. A missing one is zero.
  TensorMap initial_grads;
  LaunchOptions launch;

  Direction direction() const { return seeds ? Direction::adjoint : Direction::forward; }
  bool has_input(std::string_view name) const { return inputs.contains(name); }
  /// Throws InputError if the input is missing.
  const Tensor& input(std::string_view name) const;
  /// Null where the seed is missing, and so zero.
  const Tensor* seed(std::string_view output) const;
  /// Whether it is an adjoint case whose seeds are all zero or missing.
  bool has_zero_seeds() const;
  bool wants_gradient(std::string_view input) const;
  /// This case without its seeds, wants and prior gradients.
  Case forward() const;
  bool operator==(const Case&) const = default;
};

}  // namespace adjudge
