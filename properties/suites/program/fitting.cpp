#include "properties/suites/program/fitting.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/model/pattern.hpp"
#include "core/ops/op.hpp"
#include "core/ops/program/options.hpp"
#include "properties/suites/program/objects.hpp"
#include "reference/program/fault.hpp"

namespace adjudge::properties::program {
namespace {

using reference::program::Demands;
using reference::program::Fault;
using reference::program::Need;
using Kind = Type::Kind;

constexpr int64_t kMaxElements = 1 << 20;
/// An axis that needs more is taken to be chasing its own size, as in `x[len(x)]`.
constexpr int kMaxRounds = 12;
/// So often an axis grows just enough. After that it doubles.
constexpr int kExactRounds = 2;
constexpr int64_t kTiledExtent = 16;

/// `fresh`, with the values of `old` wherever both have an element.
Tensor overlaid(Tensor fresh, const Tensor& old) {
  for (int64_t at = 0; at < old.count(); ++at) {
    const Shape position = unravel(at, old.shape());
    int64_t to = 0;
    for (int axis = 0; axis < fresh.rank() && to >= 0; ++axis)
      to = position[axis] < fresh.extent(axis) ? to * fresh.extent(axis) + position[axis] : -1;
    if (to >= 0) fresh.set_element_bytes(to, old.element_bytes(at));
  }
  return fresh;
}

Shape extents_in(const Case& c, const Leaf& leaf) {
  Shape extents = c.input(leaf.name).shape();
  extents.resize(std::max(leaf.type.rank, 1), 1);
  return extents;
}

Tensor make_leaf(const Given& given, const Leaf& leaf, const Shape& extents, const Recipe& recipe,
                 uint64_t seed) {
  Random random(seed ^ stable_hash(leaf.name));
  const std::optional<Interval> range = range_of(given, leaf);
  Tensor values = make_argument(random, element_of(leaf), extents, recipe, range);
  if (!range && recipe.trees.contains(leaf.name) && is_signed(element_of(leaf).scalar))
    make_tree(values, random, recipe.integers);
  return values;
}

/// A thread gets only a part, so that an endless loop is told as one.
Demands demands_of(int64_t most_steps) {
  return {std::min(most_steps / 2, Demands().most_steps), most_steps};
}

bool samples_levels(const Case& c) {
  const auto program = reference::program::Program::of(c.params);
  return program->typed(program->example()).primitives.contains("texture_sample_lod");
}

std::string sampler_of(const Leaf& leaf, bool has_levels, Random& random) {
  // CUDA repeats a texture, and takes a mipmap, only under normalized coordinates.
  const bool normalized = random.one_in(2) || has_levels;
  std::string text = leaf.name + (random.one_in(4) ? "=closest" : "=linear");
  for (int axis = 0; axis < leaf.type.rank; ++axis) {
    constexpr std::array kModes{",clamp", ",border", ",wrap", ",mirror"};
    text += kModes.at(random.integer(0, normalized ? 3 : 1));
  }
  if (has_levels)
    return text + (random.one_in(4) ? ",normalized,mip-closest:0" : ",normalized,mip-linear:0");
  return normalized ? text + ",normalized" : text;
}

class Fitting {
 public:
  Fitting(const Given& given, const std::vector<Leaf>& leaves, const Shape& dim,
          const Recipe& recipe, uint64_t seed)
      : given_(given), leaves_(leaves), dim_(dim), recipe_(recipe), seed_(seed) {
    start(0);
    if (given.partial.params.has("tile_block")) start(kTiledExtent);
  }

  void start_from(const Case& c) {
    kept_ = c.inputs;
    objects_.start_from(c);
    tiled_ = c.params.has("tile_block") && !given_.partial.params.has("tile_block");
    if (c.params.has("samplers")) samplers_ = c.params.words("samplers");
    for (const Leaf& leaf : leaves_) {
      if (leaf.type.kind == Kind::array) extents_[leaf.array] = extents_in(c, leaf);
    }
  }

  Fitted run(Demands demands) {
    // Arrays that are given may well end within a tile.
    demands.whole_tiles = given_.shapes.empty() && given_.partial.inputs.empty();
    while (true) {
      Case c = build();
      try {
        demands.every_path = every_path_;
        if (demands.trace != nullptr) *demands.trace = {.steps = demands.trace->steps};
        reference::program::Raises raises;
        demands.raises = raisings_ < kMaxRounds ? &raises : nullptr;
        const Rehearsal found = reference::program::rehearse(c, demands);
        if (raise(c, raises)) continue;
        name_results(c, found);
        return {std::move(c), found};
      } catch (const Fault& wanting) {
        if (!wanting.need) throw;
        // The first complaint about an axis has the smallest numbers.
        const Fault& first =
            complaints_.try_emplace({wanting.need->name, wanting.need->axis}, wanting)
                .first->second;
        // What cannot grow need only suit some path.
        if (!supply(*wanting.need) && !std::exchange(every_path_, false)) throw Fault(first);
      }
    }
  }

 private:
  using Axis = std::pair<std::string, int>;

  /// An array starts with the launch's extents. Its further axes all differ, so that a mix-up
  /// shows.
  void start(int64_t least) {
    for (const Leaf& leaf : leaves_) {
      if (leaf.type.kind != Kind::array) continue;
      Shape extents(std::max(leaf.type.rank, 1));
      for (size_t axis = 0; axis < extents.size(); ++axis) {
        extents[axis] = std::max<int64_t>(axis < dim_.size() ? dim_[axis] : 2 + axis, least);
      }
      extents_[leaf.array] = extents;
    }
    for (const Leaf& leaf : leaves_) {
      if (const std::optional<Shape> fixed = fixed_extents(given_, leaf)) {
        extents_[leaf.array] = *fixed;
        fixed_.insert(leaf.array);
      }
    }
  }

  bool supply(const Need& need) {
    if (objects_.supply(need)) return true;
    if (need.kind == Need::Kind::volume) return false;
    if (need.kind == Need::Kind::extent) return grow(need);
    if (need.kind == Need::Kind::tiles) {
      start(kTiledExtent);
      return !std::exchange(tiled_, true);
    }
    kept_.erase(need.name);
    return contents_.emplace(need.name, need.type).second;
  }

  /// A blocked factorisation takes a round for each block of its diagonal.
  bool raise(const Case& c, const reference::program::Raises& raises) {
    bool has_changed = false;
    for (const auto& [name, amounts] : raises) {
      const auto leaf = std::ranges::find(leaves_, name, &Leaf::name);
      if (leaf == leaves_.end() || given_.partial.has_input(name) || range_of(given_, *leaf))
        continue;
      Tensor& values = kept_[name] = c.input(name);
      for (const auto& [scalar, amount] : amounts) values.set(scalar, values.at(scalar) + amount);
      has_changed = true;
    }
    raisings_ += has_changed ? 1 : 0;
    return has_changed;
  }

  bool grow(const Need& need) {
    if (fixed_.contains(need.name) || !extents_.contains(need.name)) return false;
    // Only a kernel's own doing, as in `x[i - 2]`, may reach before the start.
    if (need.index < 0 && recipe_.reals != Reals::positive) return false;
    if (need.index >= kMaxElements || need.index < -kMaxElements) return false;
    Shape& extents = extents_.at(need.name);
    const int64_t wanted = need.index < 0 ? -need.index : need.index + 1;
    int64_t& extent = extents.at(need.axis);
    const int round = ++growths_[{need.name, need.axis}];
    extent = std::max(wanted, round <= kExactRounds ? extent + 1 : 2 * extent);
    if (round > kMaxRounds || count_of(extents) > kMaxElements) return false;
    // A loop over the tiles of an axis would make no trip if that were shorter than a tile.
    for (auto& [name, others] : extents_) {
      if (!tiled_ || fixed_.contains(name) || others.size() != 2 || extents.size() != 2) continue;
      for (int64_t& other : others) other = std::max(other, std::min<int64_t>(extent, 64));
    }
    return true;
  }

  Type contents_of(const Leaf& leaf) const {
    const auto known = contents_.find(leaf.name);
    return known != contents_.end() ? known->second : Type::of(Scalar::f32);
  }

  Tensor numbers_of(const Leaf& leaf) const {
    const Shape extents = leaf.type.kind == Kind::array ? extents_.at(leaf.array) : Shape();
    const auto old = kept_.find(leaf.name);
    if (old == kept_.end()) return make_leaf(given_, leaf, extents, recipe_, seed_);
    if (std::ranges::equal(extents, std::span(old->second.shape()).first(extents.size())))
      return old->second;
    return overlaid(make_leaf(given_, leaf, extents, recipe_, seed_), old->second);
  }

  Case build() {
    Case c = given_.partial.forward();
    Params::Words samplers;
    for (const Leaf& leaf : leaves_) {
      Random random(seed_ ^ stable_hash(leaf.name));
      if (leaf.type.kind == Kind::texture)
        samplers.push_back(sampler_of(leaf, samples_levels(c), random));
      if (leaf.type.kind != Kind::array && kept_.contains(leaf.name))
        c.inputs.insert(*kept_.find(leaf.name));
      if (c.has_input(leaf.name)) continue;
      const std::optional<Interval> range = range_of(given_, leaf);
      if (leaf.type.kind == Kind::texture) {
        Shape texels{3, 4, 5};
        texels.resize(leaf.type.rank);
        if (given_.shapes.contains(leaf.name)) texels = given_.shapes.at(leaf.name);
        texels.push_back(contents_of(leaf).count());
        c.inputs[leaf.name] = make_argument(random, Type::of(Scalar::f32), texels, recipe_, range);
      } else {
        c.inputs[leaf.name] = numbers_of(leaf);
      }
    }
    set_dim(c, dim_);
    objects_.add_to(c, seed_);
    if (tiled_) c.params.set("tile_block", given_.tile_block);
    if (const int64_t block = threads_a_step(c); !given_.partial.params.has("dim") && block > 1)
      set_dim(c, {(dim_[0] + block - 1) / block * block});
    if (!samplers_.empty()) samplers = samplers_;
    if (!samplers.empty() && !c.params.has("samplers")) c.params.set("samplers", samplers);
    c.params.set("outputs", Params::Words());
    c.params.set("differentiable", Params::Words());
    validate(c);
    return c;
  }

  void name_results(Case& c, const Rehearsal& found) const {
    const Case& partial = given_.partial;
    Params::Words outputs;
    Params::Words differentiable;
    for (const Leaf& leaf : leaves_) {
      if (leaf.type.kind != Kind::array) continue;
      if (found.written.contains(leaf.name) || partial.seed(leaf.name) != nullptr ||
          !found.undetermined.empty()) {
        outputs.push_back(leaf.name);
      }
      if (!is_integer(c.input(leaf.name).dtype())) differentiable.push_back(leaf.name);
    }
    // A kernel may also write to a mesh.
    for (const std::string& name : found.written) {
      if (std::ranges::count(outputs, name) == 0) outputs.push_back(name);
    }
    for (const auto& [name, words] :
         {std::pair("outputs", outputs), std::pair("differentiable", differentiable)}) {
      c.params.set(name, partial.params.has(name) ? partial.params.words(name) : words);
    }
  }

  const Given& given_;
  const std::vector<Leaf>& leaves_;
  Shape dim_;
  const Recipe& recipe_;
  uint64_t seed_;
  std::map<std::string, Shape> extents_;
  std::set<std::string> fixed_;
  std::map<Axis, int> growths_;
  std::map<Axis, Fault> complaints_;
  bool every_path_ = true;
  int raisings_ = 0;
  std::map<std::string, Type> contents_;  ///< Of textures.
  ObjectMaker objects_{given_, leaves_};
  bool tiled_ = false;
  TensorMap kept_;  ///< The inputs of the case that it started from.
  Params::Words samplers_;
};

}  // namespace

int64_t threads_a_step(const Case& c) {
  const bool is_plain = c.params.has("plain_launch") && c.params.flag("plain_launch");
  return is_plain && c.params.has("tile_block") ? c.params.integer("tile_block") : 1;
}

Type element_of(const Leaf& leaf) {
  return example_of(leaf.type.kind == Kind::array ? *leaf.type.element : leaf.type);
}

std::optional<Interval> range_of(const Given& given, const Leaf& leaf) {
  for (const std::string& name : {leaf.name, leaf.array}) {
    if (given.ranges.contains(name)) return given.ranges.at(name);
  }
  return std::nullopt;
}

std::optional<Shape> fixed_extents(const Given& given, const Leaf& leaf) {
  if (leaf.type.kind != Kind::array) return std::nullopt;
  const Case& partial = given.partial;
  const Tensor* tensor =
      partial.has_input(leaf.name) ? &partial.input(leaf.name) : partial.seed(leaf.name);
  if (tensor != nullptr) {
    Shape extents = tensor->shape();
    extents.resize(std::max(leaf.type.rank, 1), 1);
    return extents;
  }
  const auto shape = given.shapes.find(leaf.array);
  if (shape == given.shapes.end()) return std::nullopt;
  if (leaf.type.rank != 0 && std::ssize(shape->second) != leaf.type.rank) {
    throw InputError(fmt::format("--shape gives '{}' {} extents, but it is {}", leaf.array,
                                 shape->second.size(), leaf.type.name()));
  }
  return shape->second;
}

bool keeps_to(const Given& given, const std::vector<Leaf>& leaves, const Case& c) {
  if (given.partial.params.has("dim") && dim_of(c) != dim_of(given.partial)) return false;
  return std::ranges::all_of(leaves, [&](const Leaf& leaf) {
    if (!c.has_input(leaf.name)) return true;
    const Tensor& input = c.input(leaf.name);
    if (given.partial.has_input(leaf.name))
      return input.contiguous() == given.partial.input(leaf.name).contiguous();
    const std::optional<Shape> extents = fixed_extents(given, leaf);
    if (extents && *extents != extents_in(c, leaf)) return false;
    const std::optional<Interval> range = range_of(given, leaf);
    if (!range) return true;
    const Tensor ends = Tensor::of(input.dtype(), {2}, {range->low, range->high});
    return std::ranges::all_of(input.scalars(),
                               [&](double x) { return x >= ends.at(0) && x <= ends.at(1); });
  });
}

Fitted fit(const Given& given, const std::vector<Leaf>& leaves, const Shape& dim,
           const Recipe& recipe, uint64_t seed, int64_t most_steps) {
  return Fitting(given, leaves, dim, recipe, seed).run(demands_of(most_steps));
}

Fitted refit(const Given& given, const std::vector<Leaf>& leaves, const Case& start,
             const Recipe& recipe, const Demands& demands) {
  Fitting fitting(given, leaves, dim_of(start), recipe, 1);
  fitting.start_from(start);
  return fitting.run(demands);
}

void resize(Case& c, const std::vector<Leaf>& leaves, const std::string& name, int axis,
            int64_t extent, const Given& given, const Recipe& recipe) {
  const std::string& array = std::ranges::find(leaves, name, &Leaf::name)->array;
  for (const Leaf& leaf : leaves) {
    if (leaf.array != array) continue;
    Shape extents = extents_in(c, leaf);
    extents.at(axis) = extent;
    if (count_of(extents) > kMaxElements) return;
    c.inputs[leaf.name] = overlaid(make_leaf(given, leaf, extents, recipe, 1), c.input(leaf.name));
  }
}

void widen(Case& c, const std::vector<Leaf>& leaves, int axis, int64_t extent, const Given& given,
           const Recipe& recipe) {
  Shape dim = dim_of(c);
  const int64_t widest = std::ranges::max(dim);
  for (const Leaf& leaf : leaves) {
    if (!c.has_input(leaf.name) || given.partial.has_input(leaf.name)) continue;
    if (leaf.type.kind == Kind::array) {
      if (axis < leaf.type.rank && extents_in(c, leaf)[axis] == dim[axis] &&
          !fixed_extents(given, leaf))
        resize(c, leaves, leaf.name, axis, extent, given, recipe);
    } else if (leaf.type == Type::of(Scalar::i32) && !range_of(given, leaf)) {
      Tensor& count = c.inputs.at(leaf.name);
      if (count.integer_at(0) >= dim[axis] && count.integer_at(0) <= widest)
        count.set_integer(0, std::max(extent, widest));
    }
  }
  dim[axis] = extent;
  set_dim(c, dim);
}

bool is_fair(const Case& c) {
  try {
    Demands demands = demands_of(kFewSteps);
    demands.every_path = true;
    const Rehearsal found = reference::program::rehearse(c, demands);
    const adjudge::program::Options options = adjudge::program::options_of(c);
    const auto listed = [&](const std::string& name) { return options.is_output(name); };
    return !found.contested && found.undetermined.empty() &&
           std::ranges::all_of(found.written, listed);
  } catch (const InputError&) {
    return false;
  }
}

void set_dim(Case& c, const Shape& dim) {
  Params::Words words;
  for (const int64_t extent : dim) words.push_back(std::to_string(extent));
  c.params.set("dim", words);
}

Shape dim_of(const Case& c) { return adjudge::program::dim_of(c.params); }

}  // namespace adjudge::properties::program
