#include "properties/suites/tile/moves/suites.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "properties/suites/laws.hpp"
#include "properties/suites/variant_suites.hpp"

namespace adjudge::properties::tile {
namespace {

/// More lines than a warp has threads, lines that it takes several of, and a single line.
const std::array<Form, 3> kForms{{{{3, 3, 2, 4}, 2, 6}, {{11, 9}, 0, 5}, {{37}, 0, 1}}};

auto in_styles(std::vector<Style> styles) {
  return [styles = std::move(styles)](const Mover& mover, Draw& draw, Random& random) {
    const int64_t forms = mover.dtype == DType::f32 && mover.to == DType::f32 ? 3 : 2;
    const Style style = styles.at((draw.number() + draw.integer(0, 1)) % styles.size());
    Case c = mover.with(random, kForms.at(draw.number() % forms), draw.integer(2, 3), style);
    c.launch = launch_in_turn(draw.number() / forms, draw);
    return c;
  };
}

struct Batch {
  Form form;
  int64_t count;
};

/// Vectors of each rank, and each axis as the indexed one. Two have more lines than a warp has
/// threads, even as the part that tile.assign writes.
const std::array<Batch, 6> kRanks{{{{{3, 3, 4, 3}, 3, 0}, 2},
                                   {{{5, 3, 2}, 2, 4}, 3},
                                   {{{5, 2, 2, 2}, 2, 7}, 3},
                                   {{{2, 2}, 33, 0}, 1},
                                   {{{20}, 2, 0}, 3},
                                   {{{2}}, 0}}};

/// Each further round gives tile.map its next function.
Case each_rank(const Mover& mover, Draw& draw, Random& random) {
  Batch batch = kRanks.at(draw.number() % kRanks.size());
  batch.form.variation += mover.op == kMap ? draw.number() / std::ssize(kRanks) : 0;
  return mover.with(random, batch.form, batch.count, Style::uniform);
}

/// The last warp of a block's sum has one thread, two, and then seven.
Case ragged_block(const Mover& mover, Draw& draw, Random& random) {
  Case c = mover.with(random, {{40}, 0, 2}, 1, Style::positive);
  c.launch.block = std::array{33, 34, 39}.at(draw.number() % 3);
  return c;
}

/// Each special number meets each other in an element of its own, so no later update hides a fault.
Case each_pair(const Mover& mover, Draw& /*draw*/, Random& random) {
  constexpr std::array<double, 8> kNumbers{NAN, -NAN, 0.0, -0.0, 2, -2, INFINITY, -INFINITY};
  constexpr int64_t kPairs = kNumbers.size() * kNumbers.size();
  Tensor a = Tensor::zeros(mover.dtype, {kPairs});
  Tensor t = Tensor::zeros(mover.dtype, {1, kPairs});
  Tensor indices = Tensor::zeros(DType::i32, {1, kPairs, 1});
  for (int64_t i = 0; i < kPairs; ++i) {
    a.set(i, kNumbers.at(i / kNumbers.size()));
    t.set(i, kNumbers.at(i % kNumbers.size()));
    indices.set_integer(i, i);
  }
  Case c{.op = mover.op, .inputs = {{"a", a}, {"indices", indices}, {"t", t}}};
  c.seeds = TensorMap{{"out", make_tensor(random, mover.dtype, {kPairs}, Style::positive)}};
  return c;
}

/// Several numbers race to replace each NaN.
Case contested_nans(const Mover& mover, Draw& draw, Random& random) {
  Case c = each_pair(mover, draw, random);
  c.inputs["t"] = make_tensor(random, mover.dtype, c.input("t").shape(), Style::uniform);
  Tensor& indices = c.inputs.at("indices");
  for (int64_t i = 0; i < indices.count(); ++i) indices.set_integer(i, i / 4);
  return c;
}

Case any_form(const Mover& mover, Draw& draw, Random& random) {
  Form form{Shape(draw.integer(1, 4)), draw.pick({0, 0, 2, 3, 4}), draw.integer(0, 47)};
  for (int64_t& extent : form.shape) extent = draw.integer(1, form.shape.size() > 2 ? 5 : 40);
  Case c = mover.with(random, form, draw.integer(1, 4), draw.pick(kOrdinaryStyles));
  c.launch.block = draw_block(draw);
  return c;
}

/// Two tiles at the end of a lazy array that reaches past 2^31 elements.
Case far_load(const Mover& mover, Draw& /*draw*/, Random& random) {
  constexpr int64_t kRows = (1 << 16) + 40;
  constexpr int64_t kColumns = 1 << 15;
  Case c = mover.with(random, kForms[1], 2, Style::positive);
  const Tensor near = c.input("a");
  Tensor& a = c.inputs["a"] = Tensor::lazy(mover.dtype, {kRows, kColumns});
  const int64_t first = kRows - near.extent(0);
  for (int64_t i = 0; i < near.count(); ++i)
    a.set((first + i / near.extent(1)) * kColumns + i % near.extent(1), near.at(i));
  Tensor& offsets = c.inputs.at("offsets");
  for (const int at : {0, 2}) offsets.set_integer(at, first + offsets.integer_at(at));
  return c;
}

void add_named_moves(Catalogue& catalogue, const Mover& mover) {
  using Changes = std::map<std::string, std::vector<double>>;
  Random random(1);
  // Each input that is named repeats its list of numbers.
  const auto add = [&](const char* name, const Changes& changes, int64_t batches = 2,
                       const Form& form = kForms[2]) {
    Case c = mover.with(random, form, batches, Style::positive);
    for (const auto& [input, numbers] : changes) {
      if (input == "mask") c.inputs[input] = Tensor::zeros(DType::u8, c.input("t").shape());
      Tensor& tensor = c.inputs.at(input);
      for (int64_t i = 0; i < tensor.count(); ++i) tensor.set(i, numbers[i % numbers.size()]);
    }
    if (changes.contains("indices") && !changes.contains("mask")) c.inputs.erase("mask");
    c.launch.block = 32;
    catalogue.add_boundary(name, c);
  };
  add("no-batch", {}, 0);
  if (std::ranges::count(kElementwise, mover.op) > 0) return;
  const Move& move = move_of(mover.op);
  if (move.on_array && move.has_offsets()) add("beyond-the-array", {{"offsets", {1, 0x1p30}}});
  if (move.has_indices() && move.action != Action::write) add("one-index", {{"indices", {1}}});
  if (move.has_indices() && (move.on_array || move.wraps())) {
    Changes changes{{"indices", {-1}}};
    if (move.has_offsets()) changes["offsets"] = {0};
    add("minus-one", changes);
  }
  if (move.map == Map::points) add("long-vectors", {}, 1, {{2, 2, 2}, 33});
  if (move.has_mask()) add("all-masked", {{"mask", {0}}, {"indices", {-1000}}});
  if (move.is_atomic() && move.has_indices())
    add("tickets", {{"indices", {0}}, {"a", {1}}, {"t", {1}}});
  if (move.selects()) {
    add("nan-and-zeros", {{"a", {NAN, -NAN, 0.0, -0.0, 2, -2}},
                          {"t", {1, NAN, -1, -NAN, 0.0, -0.0, 3, -3, INFINITY, -INFINITY, 0.5}}});
  }
  if (move.map == Map::to_tile || move.map == Map::from_tile) {
    add("one-thread", {}, 2, {move.map == Map::to_tile ? Shape{1, 3} : Shape{3, 1}});
    add("whole-vectors", {}, 2, {{64}, 3});
  }
}

void add_mover(Catalogue& catalogue, const Mover& mover, Tier tier) {
  const bool converts = mover.op == "tile.astype";
  Property common{.op = mover.op,
                  .variant = fmt::format("{}{}{}", name_of(mover.dtype), converts ? "-" : "",
                                         converts ? name_of(mover.to) : ""),
                  .tier = tier,
                  .adjoint = !is_integer(mover.dtype) && !is_integer(mover.to)};
  const bool is_main = mover.dtype == DType::f32 && mover.to == DType::f32;
  const VariantSuites<Mover> suites{catalogue, mover, common};
  const auto typical = in_styles({kOrdinaryStyles.begin(), kOrdinaryStyles.end()});
  suites.add("random", "typical", is_main ? 9 : 4, typical);
  suites.add("random", "extremes", is_main ? 3 : 2,
             in_styles({Style::non_finite, Style::extremes}));
  suites.add("exact", "small-integers", is_main ? 3 : 2, in_styles({Style::small_integers}));
  Property laws = laws_at_once(suites.cases_of(typical), 32);
  laws.cases = is_main ? 6 : 4;
  catalogue.add(std::move(laws));
  Property ranks = suites.cases_of(each_rank, std::ssize(kRanks) * (mover.op == kMap ? 3 : 1));
  ranks.suite = "random";
  ranks.name = "each-rank";
  catalogue.add(in_general_form(ranks, 32));
  const bool is_move = std::ranges::count(kElementwise, mover.op) == 0;
  if (!is_move) suites.add("random", "ragged-block", 3, ragged_block).needs = {.launch = true};
  if (is_move && move_of(mover.op).selects() && common.adjoint) {
    suites.add("exact", "each-pair", 1, each_pair);
    suites.add("exact", "contested-nans", 1, contested_nans);
  }
  if (!is_main) return;
  suites.add("random", "any-form", 8, any_form).tier = Tier::full;
  common.tier = Tier::full;
  catalogue.add_laws(VariantSuites<Mover>{catalogue, mover, common}.cases_of(typical, 3), kBlocks);
  add_named_moves(catalogue, mover);
  if (mover.op == "tile.load")
    suites.add("far", "index", 1, far_load).needs = {.buffers = true, .launch = true};
}

std::vector<SharedAxis> batch_axis_of(const Case& c) {
  SharedAxis batch;
  const bool on_array = std::ranges::any_of(
      kMoves, [&](const Move& move) { return move.op == c.op && move.on_array; });
  for (const auto& [name, input] : c.inputs) {
    if (name != "a" || !on_array) batch.inputs.emplace_back(name, 0);
  }
  if (!on_array || !c.has_input("t")) batch.outputs.emplace_back("out", 0);
  return {batch};
}

}  // namespace

void add_moves(Catalogue& catalogue) {
  // Beside f32, the quick tier has each other type under each kind of kernel that treats it apart.
  const std::multimap<std::string, DType> also_quick{{"tile.load", DType::f16},
                                                     {"tile.store_indexed", DType::i64},
                                                     {"tile.atomic_add", DType::bf16},
                                                     {"atomic.add", DType::i32},
                                                     {"atomic.sub", DType::i64},
                                                     {"atomic.min", DType::f64},
                                                     {"atomic.min", DType::i32},
                                                     {"atomic.max", DType::bf16},
                                                     {"tile.scatter_add", DType::f16},
                                                     {"tile.broadcast", DType::f64},
                                                     {kDot, DType::f16},
                                                     {kAxpy, DType::f64}};
  std::vector<std::string> ops(kElementwise.begin(), kElementwise.end());
  for (const Move& move : kMoves) ops.emplace_back(move.op);
  for (const std::string& op : ops) {
    catalogue.shrinkers.emplace(op, batch_axis_of);
    for (const DType dtype : kReductionTypes) {
      if (is_integer(dtype) && std::ranges::count(kElementwise, op) > 0) continue;
      const bool quick = std::ranges::any_of(
          also_quick, [&](const auto& each) { return each.first == op && each.second == dtype; });
      add_mover(catalogue, {op, dtype}, quick || dtype == DType::f32 ? Tier::quick : Tier::full);
    }
  }
  for (const DType from : kReductionTypes) {
    for (const DType to : kReductionTypes) {
      const bool quick = (from == DType::f32 && (to == DType::f16 || to == DType::i32)) ||
                         (from == DType::f64 && to == DType::f32);
      if (from != to)
        add_mover(catalogue, {"tile.astype", from, to}, quick ? Tier::quick : Tier::full);
    }
  }
  add_orderings(catalogue);
}

}  // namespace adjudge::properties::tile
