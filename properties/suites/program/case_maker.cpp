#include "properties/suites/program/case_maker.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "core/language/syntax/walk.hpp"
#include "core/ops/op.hpp"
#include "core/ops/program/options.hpp"
#include "properties/suites/data.hpp"
#include "properties/suites/program/blocks.hpp"
#include "properties/suites/program/untangle.hpp"
#include "reference/program/program.hpp"

namespace adjudge::properties::program {
namespace {

using reference::program::Fault;
using reference::program::Need;
using reference::program::Program;
using syntax::Expression;
using syntax::Statement;

constexpr uint64_t kLargestThreshold = 4096;
constexpr int kBlock = 32;

/// Lower is better.
int flaw_of(const Fitted& fitted) {
  if (!fitted.tangled.empty()) return 3;
  if (fitted.found.written.empty()) return 2;
  return fitted.found.undetermined.empty() ? 0 : 1;
}

/// Why a launch cannot be judged; empty if it can.
std::string why_unfit(const Fitted& fitted) {
  if (fitted.tangled.empty()) return fitted.found.undetermined;
  return fmt::format("the integers that were made up for {} make threads race ({})", fitted.tangled,
                     fitted.found.race);
}

std::vector<std::string> free_integers(const Given& given, const std::vector<Leaf>& leaves) {
  std::vector<std::string> names;
  for (const Leaf& leaf : leaves) {
    const Type& element = leaf.type.kind == Type::Kind::array ? *leaf.type.element : leaf.type;
    if (element.scalar >= Scalar::i8 && element.scalar <= Scalar::u64 &&
        !given.ranges.contains(leaf.name) && !given.partial.has_input(leaf.name)) {
      names.push_back(leaf.name);
    }
  }
  return names;
}

/// What the user could give, so that the mistake goes away if it lies in made-up inputs.
std::string request(const Fault& mistake, const Given& given, const std::vector<Leaf>& leaves) {
  const std::string_view text = mistake.what();
  const auto says = [&](std::string_view words) { return text.find(words) != text.npos; };
  if (!says("out of range") && !says("still running") && !says("by zero") && !says("step is 0")) {
    return "";
  }
  std::vector<std::string> options;
  if (mistake.need && mistake.need->kind == Need::Kind::extent) {
    const std::string& name = mistake.need->name;
    if (!given.partial.has_input(name) && !given.shapes.contains(name)) {
      options.push_back(fmt::format("--shape {}=N[,N...]", name));
    }
    if (!given.partial.params.has("dim")) options.emplace_back("--dim N[,N...]");
  }
  for (const std::string& name : free_integers(given, leaves)) {
    options.push_back(fmt::format("--range {}=LOW:HIGH", name));
  }
  for (const Leaf& leaf : leaves) {
    const bool single = leaf.type.kind == Type::Kind::scalar && is_float(leaf.type.scalar);
    if (single && !given.ranges.contains(leaf.name) && !given.partial.has_input(leaf.name)) {
      options.push_back(fmt::format("--range {}=LOW:HIGH", leaf.name));
    }
  }
  if (options.empty()) return "";
  return fmt::format(
      "\nnote: no generated inputs avoid this. If the kernel is right, say what it takes with "
      "{}, or give --case FILE",
      fmt::join(options, ", "));
}

}  // namespace

void stir(Case& c, Draw& draw) {
  c.launch = {.block = c.params.has("tile_block") ? 0 : kBlock,
              .grid = 1 + draw.number() % 2,
              .schedule = static_cast<uint64_t>(draw.integer(1, 1 << 20))};
}

void add_seeds(Case& c, Random& random, Reals reals) {
  const adjudge::program::Options options = adjudge::program::options_of(c);
  c.seeds.emplace();
  for (const std::string& name : options.differentiable) {
    if (!options.is_output(name)) continue;
    Tensor& seed = (*c.seeds)[name] = Tensor::zeros(c.input(name).dtype(), c.input(name).shape());
    for (int64_t i = 0; i < seed.count(); ++i) {
      const auto whole = static_cast<double>(random.integer(1, 3));
      seed.set(i, (reals == Reals::positive ? 1 : random.sign()) *
                      (reals == Reals::small_integers ? whole : random.real(0.5, 1)));
    }
  }
}

Case case_of_kernel(const std::string& source, const std::string& file, const std::string& kernel) {
  return {.op = std::string(adjudge::program::kRun),
          .params = {{"source", source}, {"name", file}, {"kernel", kernel}, {"built_in", true}}};
}

CaseMaker::CaseMaker(Given given) : given_(std::move(given)) {
  Params& params = given_.partial.params;
  const std::shared_ptr<const Program> program = Program::of(params);
  if (program->file().definitions_of(params.text("kernel")).size() > 1)
    params.set("line", int64_t{program->definition().span.line});
  leaves_ = program->leaves();
  indexing_ = indexing_of(*program);
  survey_source(*program);
  may_choose_dim_ =
      rank_ > 0 && !params.has("dim") && std::ranges::none_of(leaves_, [&](const Leaf& leaf) {
        return fixed_extents(given_, leaf).has_value();
      });
  keeps_plain_dim_ = !may_choose_dim_;
  settle();
}

std::string CaseMaker::why_unsafe() const {
  return plain_.found.order_decides && plain_.tangled.empty() ? "" : why_unfit(plain_);
}

std::string CaseMaker::note() const {
  const std::vector<std::string> names = free_integers(given_, leaves_);
  if (plain_.found.race.empty() || names.empty()) return "";
  return fmt::format("{}; if the values made up for {} are to blame, give --range NAME=LOW:HIGH",
                     plain_.found.race, fmt::join(names, ", "));
}

void CaseMaker::prefer(const Fitted& writing) {
  if (flaw_of(plain_) == 0) return;
  if (count_of(dim_of(writing.launch)) == 1) why_one_thread_ = why_unfit(plain_);
  plain_ = writing;
  keeps_plain_dim_ = true;
}

void CaseMaker::survey_source(const Program& program) {
  const std::vector<Statement>& file = program.module().body;
  for_each_statement(file, [&](const Statement& statement) {
    if (!statement.value) return;
    for_each_part(*statement.value, [&](const Expression& part) {
      if (part.real > 0 && part.real < 0x1p30) real_literals_.push_back(part.real);
    });
  });
  std::map<std::string, uint64_t> constants;  // The largest integer in the value of each.
  for (const Statement& top : file) {
    if (top.kind != Statement::Kind::assign) continue;
    uint64_t& largest = constants[top.targets[0].text];
    for_each_part(*top.value,
                  [&](const Expression& part) { largest = std::max(largest, part.integer); });
  }
  for_each_statement(program.definition().body, [&](const Statement& statement) {
    const auto note = [&](const Expression& part) {
      if (syntax::calls(part, "tid")) rank_ = std::max(rank_, 1);
      if (part.kind == Expression::Kind::integer && part.integer <= 16) {
        integer_literals_.push_back(static_cast<int64_t>(part.integer));
      }
      for (const Expression& side : part.operands) {
        const bool named = side.kind == Expression::Kind::name && constants.contains(side.text);
        const uint64_t limit = named                                    ? constants.at(side.text)
                               : side.kind == Expression::Kind::integer ? side.integer
                                                                        : 0;
        if (part.kind != Expression::Kind::compare || limit > kLargestThreshold) continue;
        threshold_ = std::max(threshold_, static_cast<int64_t>(limit));
      }
    };
    for_each_part(statement, note);
    if (statement.value && syntax::calls(*statement.value, "tid") && !statement.targets.empty() &&
        statement.targets[0].kind == Expression::Kind::tuple) {
      rank_ = std::clamp(static_cast<int>(statement.targets[0].operands.size()), rank_, 4);
    }
  });
  const Blocks blocks = blocks_for(program);
  given_.tile_block = blocks.size;
  Params& params = given_.partial.params;
  if (!blocks.last_index_is_lane) return;
  if (rank_ > 1) {
    --rank_;
    if (blocks.is_single && !params.has("dim")) set_dim(given_.partial, Shape(rank_, 1));
  } else if (!params.has("dim")) {
    params.set("plain_launch", true);
  }
}

/// The launches to try. Beside fixed arrays it is the largest that stays within them.
std::vector<Shape> CaseMaker::first_dims() const {
  if (given_.partial.params.has("dim")) return {dim_of(given_.partial)};
  if (rank_ == 0 || given_.partial.params.has("plain_launch")) return {{1}};
  const std::vector<Shape> usual{{7}, {4, 5}, {3, 4, 5}, {2, 3, 2, 3}};
  std::vector<Shape> dims;
  for (const Leaf& leaf : leaves_) {
    const std::optional<Shape> extents = fixed_extents(given_, leaf);
    for (int margin = 0; extents && std::ssize(*extents) >= rank_ && margin <= 2; ++margin) {
      Shape dim(extents->begin(), extents->begin() + rank_);
      for (int64_t& extent : dim) extent = std::max<int64_t>(extent - margin, 1);
      if (std::ranges::count(dims, dim) == 0) dims.push_back(dim);
    }
  }
  std::ranges::stable_sort(dims, std::greater(), count_of);
  if (!dims.empty()) return dims;
  dims.push_back(usual.at(rank_ - 1));
  if (rank_ == 1 && threshold_ > 0) dims.push_back({threshold_ + 7});
  return dims;
}

/// With no values for single integers, they are the launch's largest extent: a count or a width.
Recipe CaseMaker::recipe_for(const Shape& dim, Recipe recipe) const {
  if (recipe.single_integers.empty()) {
    recipe.single_integers = {rank_ == 0 ? 3 : std::max<int64_t>(std::ranges::max(dim), 1)};
  }
  recipe.literals = real_literals_;
  return recipe;
}

std::vector<Recipe> CaseMaker::recipes() const {
  std::vector<Recipe> recipes{{}};
  if (!indexing_.links.empty()) recipes.push_back({.trees = indexing_.links});
  if (!free_integers(given_, leaves_).empty()) {
    recipes.insert(recipes.end(), {{.integers = Integers::from_one, .single_integers = {2}},
                                   {.integers = Integers::bits, .single_integers = {1}},
                                   {.integers = Integers::bits, .single_integers = {0}}});
  }
  recipes.push_back({.reals = Reals::either_sign});
  recipes.push_back({.reals = Reals::near_literals});
  return recipes;
}

Fitted CaseMaker::untangled(Fitted fitted, const Recipe& recipe) const {
  const Untangling how{given_, leaves_, indexing_, recipe_for(dim_of(fitted.launch), recipe)};
  return untangle(how, std::move(fitted));
}

void CaseMaker::settle() {
  std::optional<Fault> mistake;
  std::optional<int> best;
  const auto attempt = [&](const Shape& dim, const Recipe& recipe) {
    try {
      const int64_t steps = mistake || best   ? kFewSteps
                            : may_choose_dim_ ? 10 * kFewSteps
                                              : INT64_MAX;
      Fitted fitted =
          untangled(fit(given_, leaves_, dim, recipe_for(dim, recipe), 1, steps), recipe);
      met_open_results_ = met_open_results_ || !fitted.found.undetermined.empty();
      if (best && flaw_of(fitted) >= *best) return;
      best = flaw_of(fitted);
      plain_ = std::move(fitted);
      recipe_ = recipe;
    } catch (const Fault& fault) {
      if (!mistake) mistake = fault;
    }
  };
  for (const Recipe& recipe : recipes()) {
    for (const Shape& dim : first_dims()) {
      if (best != 0) attempt(dim, recipe);
    }
  }
  if (!best) throw mistake->reworded(mistake->what() + request(*mistake, given_, leaves_));
  const std::string cause = why_unfit(plain_);
  if (cause.empty()) return;

  if (!given_.partial.params.has("dim")) attempt(Shape(std::max(rank_, 1), 1), {});
  keeps_plain_dim_ = true;
  if (best == 0) why_one_thread_ = cause;
}

/// Where varied integers make threads race, or data leave their arrays, plainer data take their
/// place.
Case CaseMaker::varied(Draw& draw, Random& random, const Shape& dim) const {
  Recipe plainer = recipe_;
  plainer.reals = static_cast<Reals>(draw.number() % 4);
  plainer.flags_vary = draw.number() > 0;
  Recipe mixed = plainer;
  if (draw.number() > 0)
    mixed.integers =
        draw.pick({Integers::shuffled, Integers::repeated, Integers::ascending, Integers::bits});
  Recipe boldest = mixed;
  // Every other case sets all of them alike, since a flag is mostly 0 or 1.
  if (draw.number() % 2 == 1) boldest.single_integers = {draw.number() / 2 % 4};
  if (draw.number() % 2 == 0 && draw.number() > 0) {
    boldest.single_integers = integer_literals_;
    boldest.single_integers.insert(boldest.single_integers.end(),
                                   {1, 2, 3, 5, dim[0], threshold_ + 1});
  }
  const uint64_t seed = random.bits();
  const auto seeded = [&](Case c, Reals reals) {
    add_seeds(c, random, reals);
    return c;
  };
  const int64_t steps = std::max(kFewSteps, 2 * plain_.found.steps);
  for (const Recipe* recipe : std::array<const Recipe*, 4>{&boldest, &mixed, &plainer, &recipe_}) {
    try {
      Fitted fitted = fit(given_, leaves_, dim, recipe_for(dim, *recipe), seed, steps);
      const bool has_plain_integers = recipe == &plainer || recipe == &recipe_;
      if (has_plain_integers) fitted = untangled(std::move(fitted), *recipe);
      const bool is_fair_to_kernel = fitted.found.race.empty()
                                         ? !fitted.found.contested || plain_.found.contested
                                         : has_plain_integers || !plain_.found.race.empty();
      // Having written nothing, a case could not fail.
      if (flaw_of(fitted) == 0 && is_fair_to_kernel)
        return seeded(std::move(fitted.launch), recipe->reals);
    } catch (const Fault&) {
      continue;
    }
  }
  const Shape plain_dim = dim_of(plain_.launch);
  return dim == plain_dim ? seeded(plain_.launch, plainer.reals) : varied(draw, random, plain_dim);
}

Case CaseMaker::typical(Draw& draw) const {
  Random random = draw.stream();
  Shape dim = dim_of(plain_.launch);
  const bool tiled = plain_.launch.params.has("tile_block");
  for (int64_t& extent : dim) {
    if (!keeps_plain_dim_)
      extent =
          tiled ? draw.integer(1, 2) * threads_a_step(plain_.launch) : extent + draw.integer(-1, 2);
  }
  return varied(draw, random, dim);
}

Shape CaseMaker::widened(Shape dim) const {
  if (plain_.launch.params.has("tile_block"))
    return Shape(dim.size(), 2 * threads_a_step(plain_.launch));
  dim[0] *= 1 + (2 * kBlock) / count_of(dim);
  if (rank_ == 1) dim[0] = std::max(dim[0], threshold_ + kBlock);
  return dim;
}

Case CaseMaker::awkward(Draw& draw) const {
  Random random = draw.stream();
  const Shape dim = dim_of(plain_.launch);
  // How far a native snippet reaches with more threads is not known.
  const auto program = reference::program::Program::of(plain_.launch.params);
  const auto& primitives =
      program
          ->typed(program->instance_for(plain_.launch.inputs,
                                        adjudge::program::options_of(plain_.launch)))
          .primitives;
  const bool is_native = primitives.contains("native");
  Case c = varied(draw, random, keeps_plain_dim_ || is_native ? dim : widened(dim));
  stir(c, draw);

  const adjudge::program::Options options = adjudge::program::options_of(c);
  // Warp's searches and pointers take an array to be contiguous, so their callers pass no views.
  const bool takes_views =
      !is_native && !primitives.contains("lower_bound") && !primitives.contains("pointer");
  c.wants.emplace();
  for (const Leaf& leaf : leaves_) {
    if (leaf.type.kind != Type::Kind::array) continue;
    Tensor& input = c.inputs.at(leaf.name);
    if (takes_views && input.rank() == leaf.type.rank && leaf.array == leaf.name)
      input = make_view(random, input);
    if (is_integer(input.dtype())) continue;
    const bool is_output = options.is_output(leaf.name);
    if (draw.number() % 2 == 1 && !is_output && random.one_in(2)) continue;
    c.wants->insert(leaf.name);
    if (is_output) continue;
    c.initial_grads[leaf.name] = make_tensor(random, input.dtype(), input.shape(), Style::uniform);
  }
  return c;
}

}  // namespace adjudge::properties::program
