// Cases for one kernel, from its source and whatever else is given.
#pragma once

#include "properties/program/fitting.hpp"

namespace adjudge::properties::program {

class CaseMaker {
 public:
  /// Throws InputError. Where no inputs suit the kernel, that asks for what is missing by name.
  explicit CaseMaker(Given given);

  /// The first launch that suited, on the plainest inputs.
  const Fitted& plain() const { return plain_; }
  bool has_adjoint() const;
  /// What a user should know of the cases, a sentence each.
  const std::vector<std::string>& notes() const { return notes_; }

  /// Of a few threads. The kind of data goes by the case's number.
  Case typical(Draw& draw) const;
  /// Of more tasks than threads, with views, prior gradients and only some gradients wanted.
  Case awkward(Draw& draw) const;

 private:
  void survey_source(const reference::program::Program& program);
  std::vector<Shape> first_dims() const;
  void settle();
  Case varied(Draw& draw, Random& random, const Shape& dim) const;
  Recipe recipe_for(const Shape& dim, Recipe recipe) const;

  Given given_;
  std::vector<Leaf> leaves_;
  int rank_ = 0;  ///< How many coordinates it takes from wp.tid().
  std::vector<double> real_literals_;
  std::vector<int64_t> integer_literals_;
  int64_t threshold_ = 0;  ///< The largest integer that it compares with, unless that is huge.
  bool dim_is_fixed_ = false;
  Recipe recipe_;
  Fitted plain_;
  std::vector<std::string> notes_;
};

/// The params of a case that say which kernel it launches.
Case case_of_kernel(const std::string& source, const std::string& file, const std::string& kernel);

}  // namespace adjudge::properties::program
