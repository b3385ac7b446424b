// Cases for one kernel, from its source and whatever else is given.
#pragma once

#include "properties/suites/program/fitting.hpp"
#include "properties/suites/program/indexing.hpp"

namespace adjudge::properties::program {

class CaseMaker {
 public:
  /// Throws a Fault or another InputError. Where no inputs suit the kernel, that asks for what is
  /// missing by name.
  explicit CaseMaker(Given given);

  const Given& given() const { return given_; }
  const std::vector<Leaf>& leaves() const { return leaves_; }
  /// The first launch that suited, on the plainest inputs.
  const Fitted& plain() const { return plain_; }
  const Recipe& plain_recipe() const { return recipe_; }
  /// Falls back on this launch, where `plain` writes nothing or has open results.
  void prefer(const Fitted& writing);
  /// Whether some launch that it tried had open results.
  bool met_open_results() const { return met_open_results_; }
  /// Why `plain` has one thread, if it would otherwise have more.
  const std::string& why_one_thread() const { return why_one_thread_; }
  /// Why the checkers could find a fault in `plain` that is not the kernel's; empty if they cannot.
  /// Where the reference stops short, the arrays need not reach as far as the threads do.
  std::string why_unsafe() const;
  /// What a user should know of the cases; empty if nothing.
  std::string note() const;

  /// Whether neither the user nor the kernel fixes the launch's extents.
  bool may_choose_dim() const { return may_choose_dim_; }
  /// Of a few threads, and of more than a block.
  Shape usual_dim() const { return first_dims().front(); }
  Shape wide_dim() const { return may_choose_dim_ ? widened(usual_dim()) : usual_dim(); }
  /// The kinds of data to try, the plainest first. `recipe_for` completes one for a launch.
  std::vector<Recipe> recipes() const;
  Recipe recipe_for(const Shape& dim, Recipe recipe) const;

  /// With its index arrays mended, where they made threads race.
  Fitted untangled(Fitted fitted, const Recipe& recipe) const;

  /// Of a few threads. The kind of data goes by the case's number.
  Case typical(Draw& draw) const;
  /// Of more tasks than threads, with views, prior gradients and only some gradients wanted.
  Case awkward(Draw& draw) const;

 private:
  void survey_source(const reference::program::Program& program);
  std::vector<Shape> first_dims() const;
  void settle();
  Case varied(Draw& draw, Random& random, const Shape& dim) const;
  Shape widened(Shape dim) const;

  Given given_;
  std::vector<Leaf> leaves_;
  Indexing indexing_;
  int rank_ = 0;  ///< How many coordinates it takes from wp.tid().
  std::vector<double> real_literals_;
  std::vector<int64_t> integer_literals_;
  int64_t threshold_ = 0;  ///< The largest integer that it compares with, unless that is huge.
  bool may_choose_dim_ = false;
  bool met_open_results_ = false;
  bool keeps_plain_dim_ = false;
  Recipe recipe_;
  Fitted plain_;
  std::string why_one_thread_;
};

/// Gives each differentiable output a seed.
void add_seeds(Case& c, Random& random, Reals reals);
/// Has the launch run in small blocks, on another schedule.
void stir(Case& c, Draw& draw);

/// The params of a case that say which kernel it launches.
Case case_of_kernel(const std::string& source, const std::string& file, const std::string& kernel);

}  // namespace adjudge::properties::program
