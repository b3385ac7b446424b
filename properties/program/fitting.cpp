#include "properties/program/fitting.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/op.hpp"
#include "core/ops/program/options.hpp"
#include "core/pattern.hpp"
#include "reference/program/fault.hpp"

namespace adjudge::properties::program {
namespace {

using reference::program::Fault;
using reference::program::Need;
using reference::program::Scalar;
using Kind = Type::Kind;

constexpr int64_t kMaxElements = 1 << 20;
/// An axis that needs more is taken to be chasing its own size, as in `x[len(x)]`.
constexpr int kMaxRounds = 12;
/// So often an axis grows just enough. After that it doubles.
constexpr int kExactRounds = 2;
constexpr int64_t kTileBlock = 32;
constexpr int64_t kTiledExtent = 16;

/// A generic parameter is tried in float32, and with three components.
Type element_of(const Leaf& leaf) {
  Type type = leaf.type.kind == Kind::array ? *leaf.type.element : leaf.type;
  if (type.kind == Kind::any) return Type::of(Scalar::f32);
  if (type.scalar == Scalar::any_integer) type.scalar = Scalar::i32;
  if (type.scalar >= Scalar::any) type.scalar = Scalar::f32;
  if (type.rows == 0) type.rows = 3;
  if (type.columns == 0) type.columns = 3;
  return type;
}

/// A thread gets only a part, so that an endless loop is told as one.
reference::program::Demands demands_of(int64_t most_steps, bool whole_tiles, bool every_path) {
  const int64_t for_one = std::min(most_steps / 2, reference::program::Demands().most_steps);
  return {for_one, most_steps, whole_tiles, every_path};
}

std::string sampler_of(const Leaf& leaf, Random& random) {
  // CUDA repeats a texture only under normalized coordinates.
  const bool normalized = random.one_in(2);
  std::string text = leaf.name + (random.one_in(4) ? "=closest" : "=linear");
  for (int axis = 0; axis < leaf.type.rank; ++axis) {
    constexpr std::array kModes{",clamp", ",border", ",wrap", ",mirror"};
    text += kModes.at(random.integer(0, normalized ? 3 : 1));
  }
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

  Fitted run(int64_t most_steps) {
    while (true) {
      Case c = build();
      try {
        // Arrays that are given may well end within a tile.
        const bool whole_tiles = given_.shapes.empty() && given_.partial.inputs.empty();
        const Rehearsal found =
            reference::program::rehearse(c, demands_of(most_steps, whole_tiles, every_path_));
        name_results(c, found);
        return {std::move(c), found};
      } catch (const Fault& lack) {
        if (!lack.need) throw;
        // The first complaint about an axis has the smallest numbers.
        const Fault& first =
            complaints_.try_emplace({lack.need->name, lack.need->axis}, lack).first->second;
        // What cannot grow need only suit some path.
        if (!supply(*lack.need) && !std::exchange(every_path_, false)) throw Fault(first);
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
    if (need.kind == Need::Kind::extent) return grow(need);
    if (need.kind == Need::Kind::tiles) {
      start(kTiledExtent);
      return !std::exchange(tiled_, true);
    }
    return contents_.emplace(need.name, need.type).second;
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

  std::optional<Interval> range_of(const Leaf& leaf) const {
    for (const std::string& name : {leaf.name, leaf.array}) {
      if (given_.ranges.contains(name)) return given_.ranges.at(name);
    }
    return std::nullopt;
  }

  Case build() const {
    Case c = given_.partial.forward();
    const bool has_volumes = c.params.text("source").find("volume_") != std::string::npos;
    Params::Words samplers;
    for (const Leaf& leaf : leaves_) {
      Random random(seed_ ^ stable_hash(leaf.name));
      if (leaf.type.kind == Kind::texture) samplers.push_back(sampler_of(leaf, random));
      if (c.has_input(leaf.name) || c.has_input(leaf.name + ".ijk")) continue;
      if (leaf.type.kind == Kind::texture) {
        Shape texels{3, 4, 5};
        texels.resize(leaf.type.rank);
        if (given_.shapes.contains(leaf.name)) texels = given_.shapes.at(leaf.name);
        texels.push_back(contents_of(leaf).count());
        c.inputs[leaf.name] =
            make_argument(random, Type::of(Scalar::f32), texels, recipe_, range_of(leaf));
      } else if (has_volumes && leaf.type == Type::of(Scalar::u64) && !range_of(leaf)) {
        add_volume(c.inputs, leaf.name, contents_of(leaf), random);
      } else {
        const Shape extents = leaf.type.kind == Kind::array ? extents_.at(leaf.array) : Shape();
        c.inputs[leaf.name] =
            make_argument(random, element_of(leaf), extents, recipe_, range_of(leaf));
      }
    }
    set_dim(c, dim_);
    if (tiled_) c.params.set("tile_block", kTileBlock);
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
  std::map<std::string, Type> contents_;  ///< Of textures and volumes.
  bool tiled_ = false;
};

}  // namespace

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

Fitted fit(const Given& given, const std::vector<Leaf>& leaves, const Shape& dim,
           const Recipe& recipe, uint64_t seed, int64_t most_steps) {
  return Fitting(given, leaves, dim, recipe, seed).run(most_steps);
}

bool is_fair(const Case& c) {
  try {
    const Rehearsal found = reference::program::rehearse(c, demands_of(kFewSteps, false, true));
    const adjudge::program::Options options = adjudge::program::options_of(c);
    const auto listed = [&](const std::string& name) { return options.is_output(name); };
    return found.race.empty() && found.undetermined.empty() &&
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
