// Gathers and scatters.
#include <algorithm>

#include "reference/tile/batch.hpp"
#include "reference/tile/moves/references.hpp"

namespace adjudge::reference::tile {
namespace {

using namespace adjudge::tile;

class Scatter {
 public:
  Scatter(const Case& c, const Profile& profile)
      : case_(c), profile_(profile), move_(move_of(c.op)), dtype_(c.input("a").dtype()) {
    for_each_pair(c, [&](int64_t part, int64_t whole) {
      if (whole >= 0) updates_[whole].push_back(part);
    });
  }

  /// `old`, if it is given, is what an implementation's atomics found.
  Expected expect(const Tensor* old) const {
    Polynomial polynomial(case_, profile_, false);
    for (int64_t at = 0; at < case_.input("a").count(); ++at) {
      const auto found = updates_.find(at);
      if (found == updates_.end()) {
        polynomial.add(at, 1, {"a", at});
      } else if (move_.selects()) {
        polynomial.add(at, 1, winners_of(at).front());
      } else {
        if (move_.action != Action::write) polynomial.add(at, 1, {"a", at});
        for (const int64_t part : found->second) polynomial.add(at, sign(), {"t", part});
      }
    }
    Expected expected = polynomial.finish();
    for (const auto& [at, parts] : updates_) {
      if (case_.seeds && move_.selects()) allow_other_winners(at, expected);
      if (!case_.seeds && move_.is_atomic()) expect_old(at, old, expected.outputs.at("old"));
    }
    return expected;
  }

 private:
  using Source = Polynomial::Factor;

  int sign() const { return move_.action == Action::subtract ? -1 : 1; }
  bool greatest() const { return move_.action == Action::greatest; }
  Real number_of(Source source) const {
    return number_at(case_.input(source.input), source.scalar);
  }

  /// Those that equal the result, which are all of them if that is NaN.
  std::vector<Source> winners_of(int64_t at) const {
    std::vector<Source> winners{{"a", at}};
    for (const int64_t part : updates_.at(at)) {
      const Real x = number_of({"t", part});
      const Real best = number_of(winners.front());
      if (beats(x, best, greatest())) winners.clear();
      if (!beats(best, x, greatest())) winners.push_back({"t", part});
    }
    return winners;
  }

  /// Updates come in any order, so any one of the winners may take the seed. An even split is a
  /// convention.
  void allow_other_winners(int64_t at, Expected& expected) const {
    const std::vector<Source> winners = winners_of(at);
    if (winners.size() == 1) return;
    const Tensor* seeds = case_.seed("out");
    const Real seed = seeds != nullptr ? number_at(*seeds, at) : Real();
    Profile atomic = profile_;
    atomic.flushing_atomics = true;
    Choice choice;
    Total share;
    share.add(seed / winners.size(), true);
    Choice::Answer split{true, {}};
    for (const Source& winner : winners) {
      choice.answers.push_back({false, std::vector<Expectation>(winners.size())});
      choice.answers.back().values[choice.elements.size()] = passed_on(seed, dtype_, atomic);
      choice.elements.push_back({true, std::string(winner.input), winner.scalar});
      split.values.push_back(share.expectation(dtype_, dtype_, profile_));
    }
    choice.answers.push_back(std::move(split));
    expected.choices.push_back(std::move(choice));
  }

  /// Where an element moves only one way, what the updates found reveals their order. With terms of
  /// both signs, each found `a` plus some of the others.
  void expect_old(int64_t at, const Tensor* old, ExpectedTensor& expected) const {
    std::vector<int64_t> order = updates_.at(at);
    const auto term = [&](int64_t part) { return sign() * number_of({"t", part}); };
    const Real start = number_of({"a", at});
    Profile atomic = profile_;
    atomic.flushing_atomics = dtype_ == DType::f32;
    Total all;
    all.add(start);
    Real rise = 0;
    Real fall = 0;
    for (const int64_t part : order) {
      all.add(term(part));
      (term(part) > 0 ? rise : fall) += term(part);
    }
    const Expectation end = all.expectation(dtype_, dtype_, atomic);
    const bool wraps = is_integer(dtype_) && !move_.selects() &&
                       (start + rise > range_of(dtype_).max || start + fall < range_of(dtype_).min);
    const bool is_open = move_.selects() ? start.is_nan() || fall.is_nan()
                                         : wraps || end.kind != Expectation::Kind::bounded ||
                                               !std::isfinite(end.value);
    if (order.size() > 1 && (is_open || (!move_.selects() && rise > 0 && fall < 0))) {
      for (const int64_t part : order) {
        Expectation& found = expected[part] = Expectation::open(to_double(start));
        if (is_open) continue;
        found = passed_on(start, dtype_, atomic);
        found.low = to_double(fall - std::min(term(part), Real()));
        found.high = to_double(rise - std::max(term(part), Real()));
        found.bound = end.bound + 0x1p-51 * (found.high - found.low);
      }
      return;
    }
    const int way = (move_.selects() ? greatest() : rise > 0) ? 1 : -1;
    // Of those that found the same, all but the last changed nothing, or only what an addition
    // flushes.
    const auto key = [&](int64_t part) {
      const Real found = old != nullptr ? number_at(*old, part) : Real();
      const bool vanishes = !move_.selects() && passed_on(found, dtype_, atomic).bound > 0;
      return std::pair(found.is_nan() || vanishes ? Real() : way * found, way * term(part));
    };
    if (old != nullptr && order.size() > 1)
      std::ranges::stable_sort(order, [&](int64_t p, int64_t q) { return key(p) < key(q); });
    Total running;
    running.add(start);
    Real best = start;
    for (const int64_t part : order) {
      expected[part] = move_.selects() ? passed_on(best, dtype_, profile_)
                                       : running.expectation(dtype_, dtype_, atomic);
      running.add(term(part));
      if (beats(term(part), best, greatest())) best = term(part);
    }
  }

  const Case& case_;
  const Profile& profile_;
  const Move& move_;
  DType dtype_;
  std::map<int64_t, std::vector<int64_t>> updates_;  ///< The scalars of `t`, by scalar of `a`.
};

}  // namespace

Expected expect_move(const Case& c, const Profile& profile) {
  const Move& move = move_of(c.op);
  if (move.reads()) {
    Polynomial polynomial(c, profile, move.map == Map::convert);
    for_each_pair(c, [&](int64_t part, int64_t whole) {
      if (whole >= 0) polynomial.add(part, 1, {"a", whole});
    });
    return polynomial.finish();
  }
  Expected expected = Scatter(c, profile).expect(nullptr);
  if (c.seeds || !move.is_atomic()) return expected;
  expected.given = [c, profile](const Outputs& got) {
    const auto old = got.outputs.find("old");
    const bool fits = old != got.outputs.end() && old->second.shape() == c.input("t").shape();
    return Scatter(c, profile).expect(fits ? &old->second : nullptr);
  };
  return expected;
}

}  // namespace adjudge::reference::tile
