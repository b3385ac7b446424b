// Holds results against what the reference expects. It knows no op.
#pragma once

#include <functional>

#include "core/model/record.hpp"
#include "reference/expected.hpp"

namespace adjudge::properties {

/// How the worst element misses its expectation.
enum class Miss : uint8_t {
  none,        ///< The values are right, or were never looked at.
  unwritten,   ///< It still holds its poison.
  not_finite,  ///< It is NaN or infinite, and should not be that.
  finite,      ///< It should not be.
  slight,      ///< As a loss of precision would.
  moderate,    ///< By what could be either.
  gross,       ///< By a good part of its value.
};

struct Judgement {
  Verdict verdict = Verdict::pass;
  Accuracies tensors;
  Diagnostic diagnostic;  ///< Of the worst element, unless the verdict is `pass`.
  bool deterministic = false;
  std::vector<Gap> gaps;
  std::map<std::string, Sharpness> sharpness;
  Profile profile;  ///< The one that the implementation declared.
  Miss miss = Miss::none;
  bool has_undefined = false;  ///< Some element is open, or should be NaN or infinite.
};

/// How far one scalar is from what is allowed before the bound.
struct Error {
  double ulps = 0;  ///< Negative if it is too low. 0 if the element is vacuous.
  double ratio = 0;
};

/// One judged scalar, or all of a lazy fill.
struct Observation {
  const reference::Element& element;
  const TensorType& type;
  DType dtype;  ///< The type whose ULP are counted.
  double got;
  const reference::Expectation& expected;
  Error error;
  const Profile& profile;
};
using Observer = std::function<void(const Observation&)>;

/// `poisoned` says that outputs started as poison, so that any left over was never written. The
/// case tells what else the buffers started as.
Judgement judge(reference::Expected expected, const Outputs& got, bool poisoned = false,
                const Observer& observer = {}, const Case* c = nullptr);

/// The spacing of a type's numbers around a value.
double ulp_of(DType dtype, double value);
/// "d coords"
std::string label_of(const reference::Element& element);
/// "d coords[0,1]"
std::string place_of(const reference::Element& element, const TensorType& type);

}  // namespace adjudge::properties
