#include "properties/suites/program/objects.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/model/pattern.hpp"
#include "properties/suites/program/fitting.hpp"

namespace adjudge::properties::program {
namespace {

using adjudge::program::Object;
using adjudge::program::Objects;

constexpr std::array kObjectParams{"objects", "ids", "roots"};
constexpr int kGroups = 3;
constexpr int64_t kBoxes = 9;
constexpr int64_t kMostFaces = 4096;
/// Made-up points lie in [0.25, 1] or in [-2, 2] along each axis.
constexpr double kMiddle = 0.625;

Tensor reals_in(Random& random, Scalar scalar, int64_t rows, Interval range) {
  return make_argument(random, Type::vector(scalar, 3), {rows}, {}, range);
}

/// A closed surface that faces outward, with at least `faces` faces: a bumpy globe whose every ring
/// has as many points. It is small enough that points lie on both sides, or encloses them.
void add_mesh(TensorMap& inputs, const Object& mesh, int64_t faces, Random& random) {
  const auto around = std::max<int64_t>(5, std::llround(std::ceil(std::sqrt(faces))));
  const int64_t rings = (around + 1) / 2;
  const double size = random.pick({0.375, 0.625, 1.5});
  std::vector<double> points;
  const auto add_point = [&](double down, double turn) {
    const double radius = size * random.real(0.8, 1.2);
    const double polar = std::numbers::pi * down / static_cast<double>(rings + 1);
    const double azimuth = 2 * std::numbers::pi * turn / static_cast<double>(around);
    for (const double direction : {std::sin(polar) * std::cos(azimuth),
                                   std::sin(polar) * std::sin(azimuth), std::cos(polar)})
      points.push_back(kMiddle + radius * (direction + random.real(-0.02, 0.02)));
  };
  add_point(0, 0);
  for (int64_t at = 0; at < rings * around; ++at) {
    const int64_t ring = 1 + at / around;
    add_point(static_cast<double>(ring), static_cast<double>(at % around));
  }
  add_point(static_cast<double>(rings + 1), 0);
  const int64_t count = std::ssize(points) / 3;

  // Ring 0 and the one after the last are the poles.
  const auto vertex = [&](int64_t ring, int64_t at) {
    return static_cast<double>(
        std::clamp<int64_t>(1 + (ring - 1) * around + at % around, 0, count - 1));
  };
  std::vector<double> indices;
  for (int64_t ring = 1; ring <= rings; ++ring) {
    for (int64_t at = 0; at < around; ++at) {
      indices.insert(indices.end(),
                     {vertex(ring - 1, at + 1), vertex(ring, at), vertex(ring, at + 1),
                      vertex(ring, at), vertex(ring + 1, at), vertex(ring, at + 1)});
    }
  }
  inputs[mesh.points] = Tensor::of(DType::f32, {count, 3}, points);
  inputs[mesh.part("indices")] = Tensor::of(DType::i32, {std::ssize(indices)}, indices);
  inputs[mesh.part("velocities")] = reals_in(random, Scalar::f32, count, {-1, 1});
}

void add_boxes(TensorMap& inputs, const Object& bvh, Random& random) {
  const double spread = random.pick({0.5, 1.5});
  Tensor lowers = reals_in(random, Scalar::f32, kBoxes, {kMiddle - spread, kMiddle + spread});
  Tensor uppers = lowers;
  for (int64_t i = 0; i < lowers.count(); ++i) {
    const double half = spread * random.real(0.1, 0.8);
    uppers.set(i, lowers.at(i) + half);
    lowers.set(i, lowers.at(i) - half);
  }
  inputs[bvh.part("lowers")] = lowers;
  inputs[bvh.part("uppers")] = uppers;
}

/// The input with a row for each item, and how many of its rows an item has.
std::pair<std::string, int> items_in(const Object& object) {
  if (object.kind == Object::Kind::mesh) return {object.part("indices"), 3};
  return {object.kind == Object::Kind::bvh ? object.part("lowers") : object.points, 1};
}

Tensor groups_for(int64_t items) {
  Tensor groups = Tensor::zeros(DType::i32, {items});
  for (int64_t i = 0; i < items; ++i) groups.set_integer(i, i % kGroups);
  return groups;
}

}  // namespace

void ObjectMaker::start_from(const Case& c) {
  kept_ = c.inputs;
  params_.emplace();
  for (const char* name : kObjectParams) {
    if (c.params.has(name)) params_->set(name, c.params.words(name));
  }
}

void ObjectMaker::declare(const Case& c) {
  start_from(given_.partial);
  const auto is_id = [](const Leaf& leaf) { return element_of(leaf) == Type::of(Scalar::u64); };
  if (params_->has("objects") || std::ranges::none_of(leaves_, is_id)) return;
  std::map<std::string, Params::Words> words;
  for (const ObjectUse& use : object_uses(*reference::program::Program::of(c.params))) {
    const Leaf& leaf = *std::ranges::find(leaves_, use.leaf, &Leaf::name);
    if (range_of(given_, leaf) || given_.partial.has_input(leaf.name)) continue;
    const bool is_first = !choices_.contains(leaf.name);
    if (is_first) words["ids"].push_back(leaf.name);
    // An array names two objects, so that a mix-up shows.
    const bool is_array = leaf.type.is(Type::Kind::array);
    for (int copy = 0; copy < (is_array ? 2 : 1); ++copy) {
      const int64_t id = std::ssize(words["objects"]) + 1;
      std::string name = leaf.name;
      if (is_array || !is_first) name = fmt::format("{}{}", name_of(use.kind), id);
      const bool borrows = !use.points.empty() && !given_.partial.has_input(name + ".points");
      words["objects"].push_back(fmt::format("{}={}{}{}", name, name_of(use.kind),
                                             borrows ? "," : "", borrows ? use.points : ""));
      choices_[leaf.name].push_back(id);
      uses_[name] = use;
      for (const std::string& root : use.roots) {
        if (!choices_.emplace(root, std::vector<int64_t>{0, 1, -1, 2}).second) continue;
        words["roots"].push_back(fmt::format("{}={}", root, name));
      }
    }
    // Kernels test for a grid that has not been built. The search for inputs may choose this one.
    if (!use.asks_for_points) continue;
    const std::string unbuilt = fmt::format("unbuilt{}", words["objects"].size() + 1);
    words["objects"].push_back(unbuilt + "=grid");
    uses_[unbuilt] = {.kind = use.kind};
    kept_[unbuilt + ".points"] = Tensor::zeros(dtype_of(use.scalar), {0, 3});
  }
  for (const auto& [name, list] : words) params_->set(name, list);
}

bool ObjectMaker::supply(const reference::program::Need& need) {
  using Need = reference::program::Need;
  const Objects objects = adjudge::program::objects_of({.params = params_.value_or(Params())});
  if (need.kind == Need::Kind::volume) {
    kept_.erase(need.name + ".ijk");
    return voxels_.emplace(need.name, need.type).second;
  }
  if (need.kind != Need::Kind::extent || !objects.owns(need.name) ||
      given_.partial.has_input(need.name) || need.index < 0 || need.index > kMostFaces)
    return false;
  const Object& object = objects.all[objects.id_of(need.name.substr(0, need.name.rfind('.'))) - 1];
  Random random(need.index);
  if (object.kind == Object::Kind::grid) {
    const Scalar scalar = instance_for(Type(), kept_.at(need.name)).scalar;
    kept_[need.name] = reals_in(random, scalar, 2 * need.index, {0.25, 1});
  } else {
    // A closed surface has about half as many points as faces.
    add_mesh(kept_, object, need.name.ends_with(".indices") ? need.index : 4 * need.index, random);
  }
  return true;
}

void ObjectMaker::make(const Object& object, const Case& c, uint64_t seed) {
  Random random(seed ^ stable_hash(object.name));
  const auto lacks = [&](std::string_view part) { return !kept_.contains(object.part(part)); };
  const auto use = uses_.find(object.name);
  if (object.kind == Object::Kind::volume) {
    const auto voxel = voxels_.find(object.name);
    if (lacks("ijk"))
      add_volume(kept_, object.name, voxel == voxels_.end() ? Type::of(Scalar::f32) : voxel->second,
                 random);
    return;
  }
  if (use != uses_.end()) {
    if (object.kind == Object::Kind::mesh && lacks("points")) add_mesh(kept_, object, 0, random);
    if (object.kind == Object::Kind::bvh && lacks("lowers")) add_boxes(kept_, object, random);
    if (object.kind == Object::Kind::grid) {
      if (object.points == object.part("points") && lacks("points"))
        kept_[object.points] = reals_in(random, use->second.scalar, dim_of(c)[0], {0.25, 1});
      kept_.try_emplace(object.part("cell_width"),
                        Tensor::of(DType::f64, {}, {random.pick({0.25, 0.7})}));
      kept_.try_emplace(object.part("dims"), Tensor::of(DType::i32, {3}, {6, 4, 5}));
    }
  }
  const auto [rows, each] = items_in(object);
  const bool wants_groups = !lacks("groups") || (use != uses_.end() && use->second.has_groups);
  const TensorMap& holder = rows.starts_with(object.name + ".") ? kept_ : c.inputs;
  if (wants_groups && holder.contains(rows) && !given_.partial.has_input(object.part("groups")))
    kept_[object.part("groups")] = groups_for(holder.at(rows).extent(0) / each);
}

/// Numbers that were there before stay, if they name something.
void ObjectMaker::settle_ids(Case& c, const Objects& objects) const {
  const auto settle = [&](const std::string& name, int64_t least, int64_t most) {
    if (given_.partial.has_input(name) || !c.has_input(name)) return;
    Tensor& numbers = c.inputs.at(name);
    const auto kept = kept_.find(name);
    const int64_t old = kept == kept_.end() ? 0 : std::min(kept->second.count(), numbers.count());
    const auto is_valid = [&](int64_t number) { return number >= least && number <= most; };
    std::vector<int64_t> choices =
        choices_.contains(name) ? choices_.at(name) : std::vector<int64_t>();
    for (int64_t i = 0; i < old; ++i) {
      if (is_valid(kept->second.integer_at(i))) choices.push_back(kept->second.integer_at(i));
    }
    for (int64_t i = 0; i < numbers.count(); ++i) {
      if (i < old && is_valid(numbers.integer_at(i))) continue;
      numbers.set_integer(i, choices.empty() ? least : choices[i % choices.size()]);
    }
  };
  for (const std::string& name : objects.ids) settle(name, 0, std::ssize(objects.all));
  for (const auto& root : objects.roots) settle(root.first, -1, kGroups - 1);
}

void ObjectMaker::add_to(Case& c, uint64_t seed) {
  if (!params_) declare(c);
  for (const auto& [name, words] : params_->all()) c.params.set(name, words);
  const Objects objects = adjudge::program::objects_of(c);
  for (const Object& object : objects.all) {
    make(object, c, seed);
    // Such an argument is the id of the object that has its name.
    if (std::ranges::count(objects.ids, object.name) == 0) c.inputs.erase(object.name);
  }
  for (const auto& [name, tensor] : kept_) {
    if (objects.owns(name) && !given_.partial.has_input(name)) c.inputs[name] = tensor;
  }
  settle_ids(c, objects);
}

}  // namespace adjudge::properties::program
