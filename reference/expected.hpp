// What the reference says of a case: for each element, the exact value and how far off it may be.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/model/accuracy.hpp"
#include "core/model/implementation.hpp"
#include "core/ops/op.hpp"

namespace adjudge::reference {

/// One scalar. A result passes within `bound` of the interval [exact + low, exact + high].
/// The default is a structural zero.
struct Expectation {
  enum class Kind : uint8_t {
    bounded,     ///< A NaN or infinite `value` is compared by class.
    loose,       ///< The op leaves it open, but only inside the interval and the bound.
    non_finite,  ///< Any NaN or infinity: allowed evaluations differ on which.
    open,        ///< Anything.
  };

  double value = 0;
  double residual = 0;  ///< exact = value + residual, so that f64 and i64 results can be judged.
  double bound = 0;
  double low = 0;
  double high = 0;
  /// For a gradient: the sum of the absolute shares added to its buffer, and how many additions
  /// that may take. They give the bound when the buffer held something before.
  double magnitude = 0;
  uint32_t additions = 1;
  Kind kind = Kind::bounded;

  static Expectation exactly(double value) { return {.value = value}; }
  static Expectation integer(int64_t value);
  /// `value` is what `eval` prints.
  static Expectation open(double value) { return {.value = value, .kind = Kind::open}; }
  static Expectation non_finite(double value) { return {.value = value, .kind = Kind::non_finite}; }

  /// Whether passing says next to nothing: it is open, or the bound exceeds the value.
  bool is_vacuous() const;
};

/// Expectations by scalar index: for all scalars, or for a few of a tensor too large to list.
class ExpectedTensor {
 public:
  /// Every scalar starts as a structural zero.
  explicit ExpectedTensor(TensorType type);
  /// Scalars that are never set expect `rest`, or are not judged if there is none.
  static ExpectedTensor sparse(TensorType type, std::optional<Expectation> rest);
  /// Dense, but each scalar is worked out when it is read, which takes less memory. Changing one
  /// lists them all.
  static ExpectedTensor computed(TensorType type, std::function<Expectation(int64_t)> at);

  const TensorType& type() const { return type_; }
  int64_t scalar_count() const;
  Expectation& operator[](int64_t scalar);
  /// Null if the scalar is not judged.
  const Expectation* find(int64_t scalar) const;
  /// Visits the scalars held one by one, in order: all of a dense tensor's.
  void for_each(const std::function<void(int64_t, Expectation&)>& visit);
  /// The same, to read them.
  void read(const std::function<void(int64_t, const Expectation&)>& visit) const;
  bool is_sparse() const { return sparse_; }
  bool lists(int64_t scalar) const { return !sparse_ || listed_.contains(scalar); }
  std::optional<Expectation>& rest() { return rest_; }

  /// The exact values, in f64 unless they are integers. Lazy if this is sparse.
  Tensor values();

 private:
  ExpectedTensor(TensorType type, bool sparse);
  void list_computed() const;

  TensorType type_;
  bool sparse_;
  mutable std::function<Expectation(int64_t)> computed_;
  mutable std::vector<Expectation> dense_;
  std::map<int64_t, Expectation> listed_;
  std::optional<Expectation> rest_;
};
using ExpectedTensors = std::map<std::string, ExpectedTensor, std::less<>>;

/// One scalar of an output, or of an input's gradient.
struct Element {
  bool gradient = false;
  std::string tensor;
  int64_t scalar = 0;
};

/// Other answers that a group of elements may give together, as when rounding can put a point in
/// either of two cells. The group passes only if one whole answer fits all of it.
struct Choice {
  struct Answer {
    bool convention = false;          ///< Right under another convention than the stated one.
    std::vector<Expectation> values;  ///< One for each element.
  };
  std::vector<Element> elements;
  std::vector<Answer> answers;
};

/// A quantity computed from the results, such as a factorisation's backward error.
struct Residual {
  std::string name;  ///< "l l^T - a"
  Shape position;
  double got = 0;
  Expectation expected;
  /// It depends on the whole of every result, so those count as judged even where each is loose.
  bool covers_results = true;
};

/// Where elements lie in the input, so that reports can plot error against it.
struct Placing {
  /// For each axis, the index of a label, or the size itself if it has no labels.
  using Place = std::array<int64_t, 2>;
  PlotAxes axes;
  /// Called for every element, so it must be cheap. An element with no place is not plotted.
  std::function<std::optional<Place>(const Element&)> place;

  /// Puts the whole case at one size, such as a product's K.
  static Placing at_size(std::string axis, int64_t size) {
    return {{{.name = std::move(axis)}}, [size](const Element&) { return Place{size, 0}; }};
  }
};

struct Expected {
  ExpectedTensors outputs;
  ExpectedTensors grads;
  std::vector<Choice> choices;
  /// Optional. It is called only with results of the right shapes.
  std::function<std::vector<Residual>(const Outputs&)> residuals;
  /// Optional, where the op leaves a choice that the results reveal, such as the order of equal
  /// keys: what to expect of an implementation that chose as they show.
  std::function<Expected(const Outputs&)> given;
  /// Optional: one line for a diagnostic, on how an element comes about.
  std::function<std::string(const Element&)> explain;
  Placing placing;  ///< Optional.
  /// What is wrong with the launch whatever its results, such as a data race. Any fails the case.
  std::vector<std::string> findings;
  /// Why the reference gave up and left results open, if it did, as after too many branches.
  std::string why_open;

  /// Null if the tensor is not expected, as an unwanted gradient is not.
  ExpectedTensor* tensor_of(const Element& element);
};

}  // namespace adjudge::reference
