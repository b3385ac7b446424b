// Queries that give their items one by one. Each tests every item when it starts. One that rounding
// or a grid's cells may add is optional, and Thread::some_order leaves the order open.
#include <algorithm>
#include <cmath>

#include "reference/mesh/nearness.hpp"
#include "reference/program/geometry/objects.hpp"

namespace adjudge::reference::program {

/// An exact value, and how far a computed one may be from it.
struct Reach {
  double value = 0;
  double error = 0;
};

struct Hit {
  int item;
  Reach entry;  ///< Where a ray enters its box.
};

struct Hits {
  std::vector<Hit> all;
  bool has_entries = false;
};

namespace {

using Reaches = std::array<Reach, 3>;

/// What a few f32 operations can lose, relative to their largest operand.
constexpr double kFewRoundings = 4 * 0x1p-24;

enum class Overlap : uint8_t { no, maybe, yes };

/// Whether `a <= b`. A NaN may go either way.
Overlap at_most(Reach a, Reach b) {
  if (a.value - a.error > b.value + b.error) return Overlap::no;
  return a.value + a.error <= b.value - b.error ? Overlap::yes : Overlap::maybe;
}

Reach reach_of(const Word& word) { return {word.real.value(), word.real.error()}; }

Reaches reaches_of(const Data& vector) {
  return {reach_of(vector.words[0]), reach_of(vector.words[1]), reach_of(vector.words[2])};
}

/// A negative one counts as 0.
Reach radius_of(const Data& radius) {
  const Reach given = reach_of(radius.words[0]);
  return {std::max(given.value, 0.0), given.error};
}

Overlap box_meets(const Reaches& low, const Reaches& high, const Triple& lower,
                  const Triple& upper) {
  Overlap overlap = Overlap::yes;
  for (int axis = 0; axis < 3 && overlap != Overlap::no; ++axis) {
    overlap = std::min({overlap, at_most(low.at(axis), {upper.at(axis)}),
                        at_most({lower.at(axis)}, high.at(axis))});
  }
  return overlap;
}

Overlap ball_meets(const Reaches& centre, Reach radius, const Triple& lower, const Triple& upper,
                   double roundings = kFewRoundings) {
  double squares = 0;
  double error = 0;
  for (int axis = 0; axis < 3; ++axis) {
    const double at = centre.at(axis).value;
    const double gap = std::max({lower.at(axis) - at, at - upper.at(axis), 0.0});
    squares += gap * gap;
    error += centre.at(axis).error;
  }
  const double distance = std::sqrt(squares);
  return at_most({distance, error + roundings * distance}, radius);
}

Overlap ball_meets_face(const Call& call, const Items& items, int face) {
  const std::vector<Word>& centre = call.data(1).words;
  const mesh::Nearness near(
      *items.mesh, face, mesh::Probe(mesh::Point{centre[0].real, centre[1].real, centre[2].real}));
  return at_most({(near.low() + near.high()) / 2, (near.high() - near.low()) / 2},
                 radius_of(call.data(2)));
}

/// The slab test, on a box that `radius` widens.
Overlap ray_meets(const Reaches& start, const Reaches& dir, Reach radius, const Triple& lower,
                  const Triple& upper, Reach& entry) {
  Overlap overlap = Overlap::yes;
  Reaches enters;
  Reaches leaves;
  entry = {-INFINITY};
  for (int axis = 0; axis < 3; ++axis) {
    const double first = lower.at(axis) - radius.value;
    const double last = upper.at(axis) + radius.value;
    const auto [from, from_error] = start.at(axis);
    const auto [step, step_error] = dir.at(axis);
    const double shift =
        from_error + radius.error + (radius.value > 0 ? kFewRoundings * std::max(-first, last) : 0);
    // A tree may lose a box that is inside out.
    if (!(first <= last)) overlap = std::min(overlap, Overlap::maybe);
    enters.at(axis) = {-INFINITY};
    leaves.at(axis) = {INFINITY};
    if (step == 0 && step_error == 0) {
      // A ray within a side of the box gives 0 times infinity.
      const double outside = std::max(first - from, from - last);
      overlap = std::min(overlap, outside == 0 ? Overlap::maybe : at_most({outside, shift}, {}));
    } else if (!(std::abs(step) > 2 * step_error + 0x1p-126)) {
      overlap = std::min(overlap, Overlap::maybe);
    } else {
      const auto time_of = [&](double side) {
        const double t = (side - from) / step;
        return Reach{t, 2 * (shift + std::abs(t) * step_error) / std::abs(step) +
                            kFewRoundings * std::abs(t)};
      };
      const bool rises = (step > 0) == (first <= last);
      enters.at(axis) = time_of(rises ? first : last);
      leaves.at(axis) = time_of(rises ? last : first);
      entry = {std::max(entry.value, enters.at(axis).value),
               std::max(entry.error, enters.at(axis).error)};
    }
  }
  for (int axis = 0; axis < 3; ++axis) {
    overlap = std::min({overlap, at_most({}, leaves.at(axis)),
                        at_most(enters.at((axis + 1) % 3), leaves.at(axis)),
                        at_most(enters.at((axis + 2) % 3), leaves.at(axis))});
  }
  return overlap;
}

/// Decides on an item, and may set where a ray enters it.
using ItemTest = std::function<Overlap(int item, Reach& entry)>;

/// A grid must give the points within the radius, and may give all in the cells around those.
ItemTest test_in_grid(const Call& call, const Items& grid) {
  const Type& type = call.data(1).type;
  if (format_of(dtype_of(type.scalar)).precision != grid.format.precision)
    fault("the grid '{}' does not hold {}", grid.object.name, type.name());
  const Reaches centre = reaches_of(call.data(1));
  const Reach radius = reach_of(call.data(2).words[0]);
  const double roundings = 4 * grid.format.unit_roundoff();
  std::array<int64_t, 3> first{};
  std::array<int64_t, 3> more = grid.dims;
  for (int axis = 0; axis < 3; ++axis) {
    const auto [at, error] = centre.at(axis);
    const double size = std::abs(radius.value);
    const double around = size + radius.error + error + roundings * (size + std::abs(at));
    if (!std::isfinite(around)) continue;
    first.at(axis) = cell_at((at - around) * grid.cells_in_unit);
    more.at(axis) = cell_at((at + around) * grid.cells_in_unit) - first.at(axis);
  }
  return [=, &grid](int item, Reach& /*entry*/) {
    for (int axis = 0; axis < 3; ++axis) {
      const int64_t dim = grid.dims.at(axis);
      if (((grid.cells[item].at(axis) - first.at(axis)) % dim + dim) % dim > more.at(axis))
        return Overlap::no;
    }
    const Triple& point = grid.lowers[item];
    return std::max(ball_meets(centre, radius, point, point, roundings), Overlap::maybe);
  };
}

ItemTest test_in_tree(const Call& call, const Items& items) {
  const Reaches first = reaches_of(call.data(1));
  if (call.name.ends_with("_sphere")) {
    return [first, radius = radius_of(call.data(2)), &call, &items](int item, Reach& /*entry*/) {
      const Overlap box = ball_meets(first, radius, items.lowers[item], items.uppers[item]);
      return box == Overlap::no || call.name[0] == 'b' ? box : ball_meets_face(call, items, item);
    };
  }
  const Reaches second = reaches_of(call.data(2));
  if (call.name.ends_with("_aabb")) {
    return [=, &items](int item, Reach& /*entry*/) {
      return box_meets(first, second, items.lowers[item], items.uppers[item]);
    };
  }
  const Reach radius = call.name.ends_with("_capsule") ? radius_of(call.data(3)) : Reach();
  return [=, &items](int item, Reach& entry) {
    return ray_meets(first, second, radius, items.lowers[item], items.uppers[item], entry);
  };
}

bool takes(Thread& thread, Overlap overlap) {
  return overlap == Overlap::yes || (overlap == Overlap::maybe && thread.takes_optional());
}

// The words of a state: which of the thread's queries it is, from 1, and how far it has come.
constexpr int kWhichQuery = 0;
constexpr int kHitsPassed = 1;

Data start_query(const Call& call, Object::Kind kind) {
  const Items& items = items_of(call, kind);
  const bool is_grid = kind == Object::Kind::grid;
  std::optional<int> group;
  if (kind == Object::Kind::bvh) group = group_at(call, items, call.arguments.back().integer());
  if (is_grid && call.arguments.size() == 4 && !items.groups.empty())
    group = call.arguments[3].integer();

  const ItemTest test = is_grid ? test_in_grid(call, items) : test_in_tree(call, items);
  std::vector<Hit> found;
  for (int item = 0; item < items.count(); ++item) {
    Reach entry;
    if ((!group || items.group_of(item) == *group) && takes(call.thread, test(item, entry)))
      found.push_back({item, entry});
  }
  Hits hits{.has_entries = call.name.ends_with("_ray") || call.name.ends_with("_capsule")};
  for (const int at : call.thread.some_order(static_cast<int>(found.size())))
    hits.all.push_back(found[at]);
  call.thread.queries.push_back(std::make_shared<Hits>(std::move(hits)));
  Data state = Data::zeros(call.node.type);
  state.words[kWhichQuery].integer = std::ssize(call.thread.queries);
  return state;
}

std::optional<int> advance(Thread& thread, Data& state, Reach max_dist = {INFINITY}) {
  const int64_t which = state.words[kWhichQuery].integer;
  if (which == 0) fault("this query has not been started");
  const Hits& hits = *thread.queries.at(which - 1);
  for (int64_t& passed = state.words[kHitsPassed].integer; passed < std::ssize(hits.all);) {
    const Hit& hit = hits.all[passed++];
    // Exactly at the limit, Warp's rays miss and its capsules hit.
    const Reach entry{hit.entry.value, hit.entry.error + 0x1p-149};
    if (!hits.has_entries || takes(thread, at_most(entry, max_dist))) return hit.item;
  }
  return std::nullopt;
}

Record next_item(const Call& call) {
  Data state = call.data(0);
  const std::optional<int> item = advance(call.thread, state, reach_of(call.data(2).words[0]));
  return {{Data::truth(item.has_value()), item ? Data::integer(*item) : call.data(1), state}};
}

/// A tile may have an item in each lane, or in as few as one.
Record next_for_lane(const Call& call) {
  Thread& thread = call.thread;
  Data state = call.data(0);
  std::vector<int> lanes = thread.some_order(std::max(thread.launch().options.tile_block, 1));
  if (!thread.takes_optional()) lanes.resize(1);
  int own = -1;
  bool has_any = false;
  for (const int lane : lanes) {
    const std::optional<int> item = advance(thread, state);
    if (!item) break;
    has_any = true;
    if (lane == thread.lane.value_or(0)) own = *item;
  }
  return {{Data::truth(has_any), Data::integer(own), state}};
}

}  // namespace

std::optional<Value> call_iterator(const Call& call) {
  if (call.name.ends_with("query_next")) return next_item(call);
  if (call.name == "query_next_lane") return next_for_lane(call);
  if (call.name == "hash_grid_query") return start_query(call, Object::Kind::grid);
  if (call.name.starts_with("bvh_query_")) return start_query(call, Object::Kind::bvh);
  if (call.name == "mesh_query_aabb" || call.name == "mesh_query_sphere")
    return start_query(call, Object::Kind::mesh);
  return std::nullopt;
}

}  // namespace adjudge::reference::program
