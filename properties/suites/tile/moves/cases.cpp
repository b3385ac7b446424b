// Builds the cases of the moves: edges are ragged, and indices repeat wherever the op allows it.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "properties/suites/tile/moves/suites.hpp"

namespace adjudge::properties::tile {
namespace {

std::vector<int64_t> shuffled(Random& random, int64_t count) {
  std::vector<int64_t> all(count);
  std::iota(all.begin(), all.end(), 0);
  for (int64_t i = count - 1; i > 0; --i) std::swap(all[i], all[random.integer(0, i)]);
  return all;
}

/// entry(row, column), where the last axis has the columns.
template <class Entry>
Tensor table_of(const Shape& shape, const Entry& entry, DType dtype = DType::i32) {
  Tensor table = Tensor::zeros(dtype, shape);
  for (int64_t at = 0; at < table.count(); ++at)
    table.set_integer(at, entry(at / shape.back(), at % shape.back()));
  return table;
}

/// Chooses the shapes, params and indices of a move.
class Arrangement {
 public:
  Arrangement(Case& c, Random& random, const Form& form, int64_t batches)
      : case_(c),
        random_(random),
        move_(move_of(c.op)),
        form_(form),
        rank_(std::ssize(form.shape)),
        geometry_{batches, form.shape, form.shape, {}, static_cast<int>(form.variation % rank_)} {}

  Geometry run() && {
    if (form_.components > 0 && move_.map != Map::convert) geometry_.element = {form_.components};
    if (move_.map == Map::points) {
      points();
    } else if (move_.map >= Map::broadcast) {
      view();
    } else if (move_.on_array) {
      boxes_in_array();
    } else {
      box_in_tile();
    }
    if (!geometry_.element.empty()) case_.params.set("vectors", true);
    if (move_.map == Map::indexed) case_.params.set("axis", int64_t{geometry_.axis});
    if (move_.has_shape())
      case_.params.set("shape", fmt::to_string(fmt::join(geometry_.part, ",")));
    return geometry_;
  }

 private:
  bool writes() const { return move_.action == Action::write; }

  void points() {
    const int64_t batches = geometry_.batches;
    Shape& whole = geometry_.whole;
    if (move_.on_array) {
      for (int64_t& extent : whole) extent = random_.integer(2, extent + 1);
    }
    const int64_t count = count_of(whole);
    const int64_t points = std::min(random_.integer(33, 45), writes() ? count : INT64_MAX);
    geometry_.part = {points};
    const std::vector<int64_t> order = shuffled(random_, count);
    const Tensor mask = table_of(
        {batches, points}, [&](int64_t, int64_t) { return random_.pick({0, 1, 1, 255}); },
        DType::u8);
    const bool masked = move_.has_mask() && !random_.one_in(4);
    if (masked) case_.inputs["mask"] = mask;
    case_.inputs["indices"] = table_of({batches, points, rank_}, [&](int64_t point, int64_t axis) {
      if (masked && mask.integer_at(point) == 0) return random_.integer(-1000, 1000);
      if (writes()) return unravel(order[point % count], whole)[axis];
      return random_.integer(move_.wraps() ? -whole[axis] : 0, whole[axis] - 1);
    });
  }

  /// Tiles hang over the far edges, and the first does so by one element on each axis but the
  /// form's. Those that are written lie apart along that.
  void boxes_in_array() {
    const int64_t batches = geometry_.batches;
    const Shape& part = geometry_.part;
    const int64_t slices = part[geometry_.axis];
    Shape& whole = geometry_.whole;
    for (int64_t& extent : whole) extent += random_.integer(0, 2);
    whole[geometry_.axis] = std::max<int64_t>(batches * slices * (writes() ? 4 : 2) / 5, slices);
    const bool indexed = move_.map == Map::indexed;
    const Tensor offsets = table_of({batches, rank_}, [&](int64_t batch, int64_t axis) {
      if (axis != geometry_.axis && batch == 0)
        return whole[axis] - std::max<int64_t>(part[axis] - 1, 1);
      if (axis != geometry_.axis || indexed) return random_.integer(0, (whole[axis] - 1) / 2);
      return writes() ? batch * slices + 1 : random_.integer(0, whole[axis] - 1);
    });
    case_.inputs["offsets"] = offsets;
    if (!indexed) return;
    const std::vector<int64_t> order = shuffled(random_, batches * slices);
    case_.inputs["indices"] = table_of({batches, slices}, [&](int64_t batch, int64_t slice) {
      const int64_t position =
          writes() ? order[batch * slices + slice] - 1 : random_.integer(-1, whole[geometry_.axis]);
      return position - offsets.integer_at(batch * rank_ + geometry_.axis);
    });
  }

  void box_in_tile() {
    const Shape& whole = geometry_.whole;
    Shape& part = geometry_.part;
    if (move_.map == Map::indexed) {
      const int64_t extent = whole[geometry_.axis];
      case_.inputs["indices"] =
          table_of({geometry_.batches, part[geometry_.axis] += 2},
                   [&](int64_t, int64_t) { return random_.integer(-extent, extent - 1); });
      return;
    }
    for (int64_t& extent : part) extent -= (extent + 1) / 3;
    case_.inputs["offsets"] = table_of({geometry_.batches, rank_}, [&](int64_t, int64_t axis) {
      return random_.integer(0, whole[axis] - part[axis]);
    });
  }

  void view() {
    Shape& whole = geometry_.whole;
    Shape& part = geometry_.part;
    if (move_.map == Map::broadcast) {
      for (int64_t axis = 0; axis < rank_; ++axis) {
        if ((form_.variation >> axis) % 2 == 1) whole[axis] = 1;
      }
      if (rank_ > 2 && form_.variation > 0) whole.erase(whole.begin());
    } else if (move_.map == Map::reshape) {
      part = {whole.back(), count_of(whole) / whole.back()};
      if (rank_ == 2) part.insert(part.begin() + 1, 1);
    } else if (move_.map == Map::squeeze) {
      whole.insert(whole.begin() + geometry_.axis, 1);
      whole.resize(std::min<size_t>(whole.size(), 4));
      if (rank_ != 2 || count_of(whole) == 1) case_.params.set("axis", int64_t{geometry_.axis});
    } else if (move_.map == Map::transpose) {
      whole = {whole.front(), count_of(whole) / whole.front()};
    } else if (move_.map != Map::convert) {
      whole.resize(std::min<size_t>(whole.size(), 3));
      if (rank_ > 1) geometry_.element.clear();
    }
  }

  Case& case_;
  Random& random_;
  const Move& move_;
  const Form& form_;
  int64_t rank_;
  Geometry geometry_;
};

}  // namespace

Case Mover::with(Random& random, const Form& form, int64_t batches, Style style) const {
  Case c{.op = op};
  const auto fill = [&](const char* input, const Shape& shape) {
    c.inputs[input] = make_tensor(random, dtype, shape, style);
  };
  if (std::ranges::count(kElementwise, op) > 0) {
    Geometry geometry{batches};
    if (form.components > 0) geometry.element = {form.components};
    c.params.set("vectors", form.components > 0);
    if (op == kMap)
      c.params.set("function",
                   std::string(std::array{"mul", "square", "madd"}.at(form.variation % 3)));
    fill("a", geometry.batch_of(form.shape));
    if (function_of(c) != "square") fill("b", geometry.batch_of(form.shape));
    if (function_of(c) == "madd") fill("alpha", {batches});
  } else {
    const Move& move = move_of(op);
    // Integers from their whole range would only overflow.
    if (is_integer(dtype) && (move.action == Action::add || move.action == Action::subtract))
      style = Style::small_integers;
    const Geometry geometry = Arrangement(c, random, form, batches).run();
    fill("a",
         move.on_array ? geometry.scalars_of(geometry.whole) : geometry.batch_of(geometry.whole));
    if (!move.reads()) fill("t", geometry.batch_of(geometry.part));
    if (move.map == Map::convert) c.params.set("dtype", std::string(name_of(to)));
    // Most fractions would only give 0.
    Tensor& a = c.inputs.at("a");
    for (int64_t i = 0; is_integer(to) && !is_integer(dtype) && i < a.count(); ++i)
      a.set(i, 100 * a.at(i));
  }
  const Signature signature = validate(c);
  if (signature.grads.empty()) return c;
  const Style of_seed =
      style == Style::small_integers || style == Style::non_finite ? style : Style::uniform;
  c.seeds = TensorMap{{"out", make_tensor(random, to, signature.outputs.at("out").shape, of_seed)}};
  return c;
}

}  // namespace adjudge::properties::tile
