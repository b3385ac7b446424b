// What the spectral ops compute for one energy and one pixel, and its derivatives.
// Templates, so that they serve both number types and tests can differentiate them automatically.
#pragma once

#include <vector>

namespace adjudge::reference::spectral {

template <class Number, class Input>
Number depth_of(const std::vector<Input>& paths, const std::vector<Input>& coefficients) {
  Number depth{0};
  for (size_t m = 0; m < paths.size(); ++m) depth = depth + Number{paths[m]} * coefficients[m];
  return depth;
}

template <class Number>
Number transmission_of(const Number& depth) {
  return exp(-depth);
}

template <class Number, class Input>
Number term_of(const Number& transmission, const Input& weight, const Input& response) {
  return transmission * weight * response;
}

/// What one term adds to the gradient of each input.
template <class Number>
class TermAdjoint {
 public:
  TermAdjoint(const Number& transmission, double weight, double response, double seed)
      : seeded_(transmission * seed),
        term_(term_of(seeded_, weight, response)),
        weight_(weight),
        response_(response) {}

  const Number& seeded_term() const { return term_; }
  Number by_path(double coefficient) const { return term_ * -coefficient; }
  Number by_coefficient(double path) const { return term_ * -path; }
  Number by_weight() const { return seeded_ * response_; }
  Number by_response() const { return seeded_ * weight_; }

 private:
  Number seeded_;
  Number term_;
  double weight_;
  double response_;
};

}  // namespace adjudge::reference::spectral
