// Reductions, scans and sorting, each in any order that a block may take.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "reference/bounds/primitive.hpp"
#include "reference/program/interpreter.hpp"
#include "reference/program/operators.hpp"
#include "reference/program/tiles/tiles.hpp"

namespace adjudge::reference::program {
namespace {

using Values = std::vector<Value>;

Number real_of(const Value& scalar) { return scalar.data().words[0].real; }

/// `builtin` is add, min or max.
Value total(std::string_view builtin, const Values& terms) {
  Value result = terms[0];
  if (auto* record = result.as<Record>()) {
    for (size_t i = 0; i < record->fields.size(); ++i) {
      if (!accumulates(record->fields[i])) continue;
      Values fields;
      for (const Value& term : terms) fields.push_back(term.as<Record>()->fields[i]);
      record->fields[i] = total(builtin, fields);
    }
    return result;
  }
  const Scalar scalar = result.data().type.scalar;
  for (size_t at = 0; Word& word : result.as<Data>()->words) {
    tile::Numbers reals(1, std::ssize(terms));
    for (size_t i = 0; i < terms.size(); ++i) {
      const Word& term = terms[i].data().words[at];
      reals.elements[i] = term.real;
      if (i > 0 && !is_float(scalar)) word = combine(builtin, word, term, scalar);
    }
    if (is_float(scalar)) {
      word.real = builtin == "add" ? tile::sum(reals, dtype_of(scalar))
                                   : tile::extreme(reals, builtin == "max");
    }
    ++at;
  }
  result.as<Data>()->literal.reset();
  return result;
}

/// A chain has the largest rounding error. One order is a tree, as a block's is.
Value fold(const Call& call, const Values& given) {
  const bool commutes = call.node.index == 1;
  Values terms = commutes ? given : Values();
  for (const int i : call.thread.some_order(commutes ? 0 : static_cast<int>(given.size())))
    terms.push_back(given[i]);
  const bool is_tree = !commutes && call.thread.order == Order::shuffled;
  for (size_t step = 1; step < terms.size(); step += is_tree ? step : 1) {
    for (size_t i = 0; i + step < terms.size(); i += is_tree ? 2 * step : terms.size())
      terms[i] = call_function(call.thread, *call.node.callee, {terms[i], terms[i + step]});
  }
  return terms[0];
}

/// Of the exact values.
bool is_before(const Value& a, const Value& b) {
  if (!is_float(a.data().type.scalar)) return compare("<", a.data(), b.data());
  return std::is_lt(compare(real_of(a), real_of(b)).order);
}

/// Whether an implementation may find them equal, or in either order.
bool may_tie(const Value& a, const Value& b) {
  if (!is_float(a.data().type.scalar)) return a.integer() == b.integer();
  const traced::Comparison comparison = compare(real_of(a), real_of(b));
  return !comparison.certain || std::is_eq(comparison.order);
}

void require_ordered(const Call& call, const Value& key) {
  if (is_float(key.data().type.scalar) && std::isnan(real_of(key).value()))
    throw Undetermined(fmt::format("wp.{} meets a NaN", call.name));
}

/// Each element that may win is a path of its own.
Value place_of_extreme(const Call& call, const Values& terms, const std::vector<int>& places) {
  for (const Value& term : terms) require_ordered(call, term);
  const auto best = call.name == "tile_argmin" ? std::ranges::min_element(terms, is_before)
                                               : std::ranges::max_element(terms, is_before);
  for (auto term = terms.begin(); term != terms.end(); ++term) {
    if (term != best && may_tie(*term, *best) && traced::uncertain_branch(false))
      return Data::integer(places[term - terms.begin()]);
  }
  return Data::integer(places[best - terms.begin()]);
}

Tile reduce(const Call& call) {
  const Tile& tile = call.tile(0);
  // The elements of one result are `length` in number, and `stride` apart.
  int length = tile.type.count();
  int stride = 1;
  if (call.arguments.size() == 2) {
    const auto axis = static_cast<size_t>(call.arguments[1].integer());
    length = tile.type.extents.at(axis);
    stride = static_cast<int>(row_major_strides(tile.type.axes())[axis]);
  }
  Values results(call.node.type.count());
  for (int i = 0; Value& result : results) {
    Values terms;
    std::vector<int> places;
    for (int k = 0; k < length; ++k) {
      const int place = (i / stride * length + k) * stride + i % stride;
      if (!call.thread.holds(place)) continue;
      terms.push_back(tile.read(place));
      places.push_back(place);
    }
    ++i;
    if (terms.empty()) continue;
    result = call.name == "tile_reduce"          ? fold(call, terms)
             : call.name.starts_with("tile_arg") ? place_of_extreme(call, terms, places)
             : call.name == "tile_sum"           ? total("add", terms)
                                                 : total(call.name.substr(5), terms);
  }
  return Tile::of(call.node.type, std::move(results));
}

Tile scan(const Call& call) {
  const Type& type = call.node.type;
  const bool is_exclusive = call.name == "tile_scan_exclusive";
  const bool adds = is_exclusive || call.name == "tile_scan_inclusive";
  const std::string builtin = adds ? "add" : call.name.substr(10, 3);
  if (is_float(type.scalar)) {
    const tile::Numbers terms = numbers_of(call.tile(0));
    return tile_of(type, adds ? tile::running_sums(terms, is_exclusive)
                              : tile::running_extremes(terms, builtin == "max"));
  }
  Values results = call.tile(0).elements();
  Word running = adds ? Word() : results[0].data().words[0];
  for (Value& result : results) {
    Word& word = result.as<Data>()->words[0];
    const Word next = combine(builtin, running, word, type.scalar);
    word = is_exclusive ? running : next;
    running = next;
  }
  return Tile::of(type, std::move(results));
}

/// Keys that may tie, with their values, come in any order.
Value sort(const Call& call) {
  const Values keys = call.tile(0).elements();
  const bool is_real = is_float(call.tile(0).type.scalar);
  double error = 0;
  for (const Value& key : keys) {
    require_ordered(call, key);
    if (is_real) error = std::max(error, real_of(key).error());
  }
  std::vector<int> ranked(keys.size());
  std::iota(ranked.begin(), ranked.end(), 0);
  std::ranges::stable_sort(ranked, is_before, [&](int i) -> const Value& { return keys[i]; });
  const auto are_apart = [&](int a, int b) {
    return error == 0 ? !may_tie(keys[a], keys[b])
                      : real_of(keys[b]).value() - real_of(keys[a]).value() > 2 * error;
  };
  Values sorted;
  Values carried;
  for (auto first = ranked.begin(); first != ranked.end();) {
    const auto last = std::adjacent_find(first, ranked.end(), are_apart);
    const std::span<const int> tied(first, last == ranked.end() ? last : last + 1);
    Number any = real_of(keys[tied[0]]);
    for (size_t i = 1; error > 0 && i < tied.size(); ++i) any = either(any, real_of(keys[tied[i]]));
    for (const int i : call.thread.some_order(static_cast<int>(tied.size()))) {
      Word& key = sorted.emplace_back(keys[tied[i]]).as<Data>()->words[0];
      if (error > 0 && tied.size() > 1) key.real = either(key.real, any);
      carried.push_back(call.tile(1).at(tied[i]));
    }
    first += std::ssize(tied);
  }
  return Record{{Tile::of(call.tile(0).type, std::move(sorted)),
                 Tile::of(call.tile(1).type, std::move(carried))}};
}

}  // namespace

std::optional<Value> call_tile_reduction(const Call& call) {
  const std::string& name = call.name;
  if (name == "tile_sum" || name == "tile_min" || name == "tile_max" || name == "tile_reduce" ||
      name.starts_with("tile_arg"))
    return reduce(call);
  if (name.starts_with("tile_scan")) return scan(call);
  if (name == "tile_sort") return sort(call);
  return std::nullopt;
}

}  // namespace adjudge::reference::program
