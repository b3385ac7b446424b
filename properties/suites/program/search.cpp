#include "properties/suites/program/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

#include "core/language/syntax/walk.hpp"
#include "properties/suites/program/climb.hpp"
#include "reference/program/fault.hpp"

namespace adjudge::properties::program {
namespace {

using reference::program::Approach;
using reference::program::Site;
using reference::program::Survey;

/// In the interpreter's steps, and never in time, so that runs repeat.
constexpr int64_t kSearchSteps = 12'000'000;
constexpr int64_t kStepsForAFirstTry = 300'000;
constexpr int64_t kStepsForATurn = 1'500'000;
constexpr int64_t kStepsForALaunch = 2'000'000;
constexpr int kTriesForATurn = 4;

class Search {
 public:
  explicit Search(const CaseMaker& maker)
      : maker_(maker),
        program_(reference::program::Program::of(maker.given().partial.params)),
        how_{maker.given(), maker.leaves(),
             maker.recipe_for(dim_of(maker.plain().launch), maker.plain_recipe())},
        plain_(maker.plain()) {
    how_.may_move_thread = maker.may_choose_dim();
  }

  Reach run() {
    consider(plain_.launch, true);
    const bool is_straight = survey_.turns.empty() && is_complete();
    if (maker_.met_open_results() || uses_what_atomics_return()) {
      for (const Recipe& recipe : {Recipe{}, Recipe{.reals = Reals::either_sign}})
        consider(maker_.wide_dim(), recipe, true);
    }
    if (is_straight) reach_.launches.erase(reach_.launches.begin());
    how_.literals = literals();
    for (const Recipe& recipe : maker_.recipes()) {
      if (!is_complete()) consider(maker_.usual_dim(), recipe, false);
    }
    while (!is_complete() && budget_ > 0) {
      const std::optional<reference::program::Turn> turn = next_turn();
      if (!turn) break;
      pursue(*turn);
    }
    return std::move(reach_);
  }

 private:
  using Turn = reference::program::Turn;
  using Trace = reference::program::Trace;

  /// The launches that came nearest to a turn, the best last.
  struct Lead {
    std::vector<std::pair<Approach, Case>> starts;
    int tries = 0;
  };

  bool is_complete() const {
    return std::ranges::all_of(
        survey_.points, [&](const auto& point) { return judged_.reached.contains(point.first); });
  }

  bool uses_what_atomics_return() const {
    bool found = false;
    for (const syntax::Statement* function : survey_.functions) {
      syntax::for_each_statement(*function, [&](const syntax::Statement& statement) {
        syntax::for_each_part(statement, [&](const syntax::Expression& part) {
          const bool dropped =
              statement.kind == syntax::Statement::Kind::expression && &part == &*statement.value;
          found |= !dropped && part.kind == syntax::Expression::Kind::call &&
                   part.operands[0].text.starts_with("atomic_");
        });
      });
    }
    return found;
  }

  /// The numbers that the kernel's conditions may compare with.
  std::vector<double> literals() const {
    constexpr size_t kMost = 24;
    std::set<double> found;
    for (const syntax::Statement* function : survey_.functions) {
      syntax::for_each_statement(*function, [&](const syntax::Statement& statement) {
        if (statement.body.empty()) return;
        syntax::for_each_part(statement, [&](const syntax::Expression& part) {
          found.insert(part.real + static_cast<double>(part.integer));
        });
      });
    }
    return {found.begin(), std::next(found.begin(), std::min(found.size(), kMost))};
  }

  /// Every turn gets a short try before any gets a long one. Those with unreached code directly
  /// behind them go first. Any other may still lead to some, by way of a variable or a jump.
  std::optional<Turn> next_turn() const {
    std::optional<std::pair<int, Turn>> best;
    const auto is_unreached = [&](const Site& site) { return !judged_.reached.contains(site); };
    for (const auto& [turn, lead] : leads_) {
      if (lead.starts.empty() || judged_.took(turn)) continue;
      const auto known = survey_.turns.find(turn);
      const bool is_direct =
          known != survey_.turns.end() && std::ranges::any_of(known->second, is_unreached);
      if (is_direct ? lead.tries == kTriesForATurn
                    : lead.tries > 0 || !survey_.conditions.contains(turn.condition))
        continue;
      const int rank = is_direct ? 2 * lead.tries : 3;
      if (!best || rank < best->first) best = {rank, turn};
    }
    return best ? std::optional(best->second) : std::nullopt;
  }

  void pursue(const Turn& turn) {
    Lead& lead = leads_.at(turn);
    const auto [approach, start] = lead.starts.back();
    const bool is_first = lead.tries++ == 0;
    int64_t steps = is_first ? kStepsForAFirstTry : kStepsForATurn;
    const std::optional<Foothold> top = climb_from(how_, turn, {start, approach.thread}, steps);
    if (top || !is_first || steps > 0) lead.starts.pop_back();
    if (!top) return;

    Shape dim = dim_of(top->launch);
    Shape least = dim;
    for (size_t axis = 0; how_.may_move_thread && axis < dim.size(); ++axis) {
      least[axis] = top->thread[axis] + 1;
      // One more thread than is needed can race with the first.
      if (least[axis] > dim[axis]) dim[axis] = least[axis] + 1;
    }
    if (count_of(dim) > 2 * kMostThreads) return;
    Case c = top->launch;
    set_dim(c, dim);
    if (const std::optional<Case> both = with_second_thread(turn, {c, top->thread}, start))
      consider(*both, false);
    if (!judged_.took(turn)) consider(c, false);
    set_dim(c, least);
    if (!judged_.took(turn) && least != dim) consider(c, false);
  }

  /// `steps` is left with what it did not need.
  std::optional<Foothold> climb_from(const Climbing& how, const Turn& turn, Foothold start,
                                     int64_t& steps) {
    budget_ -= steps;
    std::optional<Foothold> top = climb(how, turn, std::move(start), steps);
    budget_ += steps;
    return top;
  }

  /// A race in rare code takes two threads. Not so behind an equality, which may pick just one.
  std::optional<Case> with_second_thread(const Turn& turn, Foothold first, const Case& start) {
    const std::string_view text = program_->file()
                                      .module(turn.condition.file)
                                      .text_of({0, turn.condition.begin, turn.condition.end});
    const Shape dim = dim_of(first.launch);
    if (text.find(turn.outcome ? "==" : "!=") != std::string_view::npos || dim[0] < 2 ||
        !same_integers(start, first.launch, true))
      return std::nullopt;
    Climbing how = how_;
    how.beside = first.thread;
    first.thread[0] = (first.thread[0] + dim[0] / 2) % dim[0];
    int64_t steps = kStepsForAFirstTry;
    std::optional<Foothold> second = climb_from(how, turn, std::move(first), steps);
    return second ? std::optional(std::move(second->launch)) : std::nullopt;
  }

  /// Whether the integers of the arrays, or else of the other arguments, are the same in both.
  bool same_integers(const Case& a, const Case& b, bool of_arrays) const {
    return std::ranges::all_of(how_.leaves, [&](const Leaf& leaf) {
      if ((leaf.type.kind == Type::Kind::array) != of_arrays || !a.has_input(leaf.name))
        return true;
      const Tensor& x = a.input(leaf.name);
      const Tensor& y = b.input(leaf.name);
      if (!is_integer(x.dtype())) return true;
      return x.rank() > 1 || !of_arrays
                 ? x == y
                 : std::ranges::equal(std::views::take(x.scalars(), y.count()),
                                      std::views::take(y.scalars(), x.count()));
    });
  }

  /// Indices that were made up may collide, and a stride may have become 0. A race counts only
  /// where neither can be the cause.
  bool is_kernels_own(const Fitted& fitted, const Trace& trace) const {
    if (!plain_.found.race.empty()) return true;
    if (!same_integers(plain_.launch, fitted.launch, true)) return false;
    return same_integers(plain_.launch, fitted.launch, false) ||
           std::ranges::any_of(survey_.points, [&](const auto& point) {
             return point.second.span.place() == fitted.found.race_line &&
                    trace.reached.contains(point.first) && !judged_.reached.contains(point.first);
           });
  }

  void consider(const Shape& dim, const Recipe& recipe, bool is_plain) {
    try {
      const int64_t steps = std::max(kStepsForALaunch, 2 * plain_.found.steps);
      const Recipe whole = maker_.recipe_for(dim, recipe);
      consider(fit(how_.given, how_.leaves, dim, whole, 2, steps).launch, is_plain);
    } catch (const reference::program::Fault&) {
      return;  // Whatever only these inputs reach is pursued by itself.
    }
  }

  /// Makes a whole launch of it, and keeps that if it shows something new. With `is_plain`, its
  /// integers are the plainest, so any race is the kernel's own.
  void consider(const Case& start, bool is_plain) {
    Trace trace;
    std::optional<Fitted> fitted;
    std::string obstacle;
    try {
      const int64_t most = std::max(kStepsForALaunch, 2 * plain_.found.steps);
      fitted = refit(how_.given, how_.leaves, start, how_.recipe,
                     {.most_steps = std::min(most / 2, reference::program::Demands().most_steps),
                      .most_steps_in_all = most,
                      .trace = &trace});
      const bool is_own = is_plain || is_kernels_own(*fitted, trace);
      fitted = maker_.untangled(*std::move(fitted), how_.recipe);
      const Rehearsal& found = fitted->found;
      if (!found.race.empty() && (!is_own || !fitted->tangled.empty())) {
        obstacle =
            fmt::format("the integers that were made up to reach it make threads race ({}); {}",
                        found.race, kWaysForward);
      } else if (!found.undetermined.empty()) {
        obstacle = fmt::format("it was reached only in launches whose results are open: {}; {}",
                               found.undetermined, kWaysForward);
        if (found.order_decides && !std::ranges::includes(crowded_.reached, trace.reached))
          reach_.crowds.push_back(*fitted);
        if (found.order_decides) crowded_.add(trace);
      }
    } catch (const reference::program::Fault& mistake) {
      obstacle = mistake.is_lack
                     ? fmt::format("the reference cannot follow the inputs that reach it: {}; {}",
                                   cause_in(mistake.what()), kOnlyAWaiver)
                     : fmt::format("the inputs that reach it run into a fault: {}; {}",
                                   cause_in(mistake.what()), kWaysForward);
    }
    budget_ -= trace.steps;
    note_leads(trace, fitted ? fitted->launch : start);
    const auto is_new = [&](const Site& site) { return !has_reached(judged_, site); };
    const auto is_surer = [&](const Site& site) { return !judged_.reached.contains(site); };
    for (const Site& site : trace.reached) {
      if (!obstacle.empty() && is_new(site)) reach_.obstacles.emplace(site, obstacle);
    }
    seen_.add(trace);
    if (obstacle.empty()) {
      if (!fitted->found.race.empty() || std::ranges::any_of(trace.reached, is_surer) ||
          std::ranges::any_of(trace.reached_by_rounding, is_new))
        reach_.launches.push_back(*std::move(fitted));
      judged_.add(trace);
    }
    survey_ = survey(*program_, seen_);
  }

  void note_leads(const Trace& trace, const Case& launch) {
    for (const auto& [turn, approach] : trace.turns) {
      Lead& lead = leads_[turn];
      if (lead.starts.empty() || approach.margin < lead.starts.back().first.margin)
        lead.starts.emplace_back(approach, launch);
    }
  }

  const CaseMaker& maker_;
  std::shared_ptr<const reference::program::Program> program_;
  Climbing how_;
  const Fitted& plain_;
  Trace seen_;
  Trace judged_;
  Trace crowded_;
  Survey survey_;
  std::map<Turn, Lead> leads_;
  Reach reach_;
  int64_t budget_ = kSearchSteps;
};

}  // namespace

Reach search(const CaseMaker& maker) { return Search(maker).run(); }

}  // namespace adjudge::properties::program
