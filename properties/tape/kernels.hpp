// Each distinct kernel of a script, on the arguments that it really got.
#pragma once

#include "properties/suites/catalogue.hpp"
#include "properties/tape/launch_case.hpp"

namespace adjudge::properties::tape {

class ScriptKernels {
 public:
  /// A launch that was recorded by itself.
  void add_launch(const Recording& alone);
  /// Takes a few launches with the seeds that the backward pass gave them.
  void add_tape(const Recording& tape);
  void add_count(int64_t number, int64_t launches, bool on_tape);

  /// For each kernel a forward property, and an adjoint one if it was on a tape. `name` ends their
  /// ids. `has_tapes` says that some tape has run backward.
  std::vector<Property> properties(
      const std::string& name, bool has_tapes,
      const std::function<bool(const std::string& id)>& is_wanted) const;

 private:
  struct Sample {
    LaunchCase launch;
    std::string hint;
  };
  struct Samples {
    std::string name;
    std::vector<Sample> forward;
    std::vector<Sample> adjoint;
    std::vector<std::string> problems;
    std::vector<std::string> has_gradients;
    int64_t launches = 0;
    int64_t seeded = 0;  ///< Its adjoints that had seeds other than zero.
    bool on_tape = false;
    bool has_backward = true;
  };
  static Property property_of(std::vector<Sample> samples, std::vector<Gap> gaps);
  static Property adjoint_of(const Samples& kernel, bool has_tapes);

  std::map<int64_t, Samples> kernels_;  ///< By number.
};

}  // namespace adjudge::properties::tape
