#include "properties/suites/program/kernel_suites.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/ops/program/options.hpp"
#include "properties/suites/program/search.hpp"
#include "reference/program/program.hpp"

namespace adjudge::properties::program {
namespace {

using reference::program::Program;

/// Two of each kind of data. The launches that the search found come after them.
constexpr int kTypicalCases = 8;
constexpr int kAwkwardCases = 2;

std::string whole_of(const syntax::Module& module, const syntax::Statement& definition) {
  return lines_in(module, definition.span.line, syntax::last_line_of(module, definition));
}

/// The definitions of a kernel's name that do not stand.
std::vector<Gap> other_definitions(const Params& params) {
  const auto file = reference::program::source_of(params);
  const std::string& kernel = params.text("kernel");
  std::vector<Gap> gaps;
  for (const language::Kernel* other : file->definitions_of(kernel)) {
    if (other->state == language::Kernel::State::standing) continue;
    Gap& gap = gaps.emplace_back(whole_of(file->module(), other->definition()));
    gap.declined = other->state == language::Kernel::State::ruled_out;
    gap.why = gap.declined
                  ? fmt::format(
                        "the file's constants rule out this definition of '{}'; --bind "
                        "gives them other values",
                        kernel)
                  : fmt::format(
                        "the definition of '{}' on line {} replaces this one; give each its "
                        "own name, choose one with --bind, or accept this in a waiver",
                        kernel, file->find(kernel).definition().span.line);
  }
  return gaps;
}

std::optional<Gap> gap_for_fast_math(const Program& program) {
  const auto setting = program.file().option(program.kernel(), "fast_math");
  if (!setting || setting->value.number() == 0) return std::nullopt;
  return Gap{lines_in(*setting->where.file, setting->where.line, setting->where.line),
             "kernels are judged with fast_math off, since its approximations have no bound here",
             true};
}

class KernelSuites {
 public:
  explicit KernelSuites(const Given& given)
      : maker_(given), reach_(search(maker_)), program_(Program::of(given.partial.params)) {
    for (const Fitted& fitted : reach_.launches) {
      if (!fitted.found.written.empty()) maker_.prefer(fitted);
      written_.insert(fitted.found.written.begin(), fitted.found.written.end());
    }
    for (const std::string& name : maker_.plain().launch.params.words("outputs"))
      written_.insert(name);
    // A launch that writes nothing can still fail by writing something.
    for (Fitted& fitted : reach_.launches)
      fitted.launch.params.set("outputs", Params::Words(written_.begin(), written_.end()));
  }

  const CaseMaker& maker() const { return maker_; }
  bool can_be_judged() const { return !written_.empty() && maker_.why_unsafe().empty(); }
  bool has_adjoint() const {
    return std::ranges::any_of(maker_.plain().launch.params.words("differentiable"),
                               [&](const std::string& name) { return written_.contains(name); });
  }

  int typical_cases() const { return kTypicalCases + static_cast<int>(reach_.launches.size()); }
  int awkward_cases() const { return kAwkwardCases + static_cast<int>(reach_.crowds.size()); }

  Case typical(Draw& draw) const {
    const std::optional<Case> found = seeded(reach_.launches, draw.number() - kTypicalCases, draw);
    return found ? *found : maker_.typical(draw);
  }

  Case awkward(Draw& draw) const {
    std::optional<Case> crowd = seeded(reach_.crowds, draw.number() - kAwkwardCases, draw);
    if (crowd) stir(*crowd, draw);
    return crowd ? *crowd : maker_.awkward(draw);
  }

  std::vector<Gap> gaps_after(const std::vector<Case>& judged) const {
    const syntax::Statement& definition = program_->definition();
    std::vector<Gap> gaps =
        unreached_lines(*program_, trace_of(judged), reach_.obstacles,
                        fmt::format("no generated input reached it; {}", kWaysForward));
    std::ranges::move(other_definitions(maker_.given().partial.params), std::back_inserter(gaps));
    if (const std::optional<Gap> gap = gap_for_fast_math(*program_)) gaps.push_back(*gap);
    if (!maker_.why_one_thread().empty() && reach_.crowds.empty()) {
      gaps.push_back(
          {whole_of(program_->module(), definition),
           fmt::format("it ran only with one thread, so no race could show: with more, {}; {}",
                       maker_.why_one_thread(), kWaysForward)});
    }
    return gaps;
  }

  /// For a kernel that cannot be judged.
  std::vector<Gap> why_dropped() const {
    std::vector<Case> launches{maker_.plain().launch};
    for (const Fitted& fitted : reach_.launches) launches.push_back(fitted.launch);
    std::vector<Gap> gaps = gaps_after(launches);
    const std::string why = maker_.why_unsafe().empty()
                                ? "it wrote to no array on any generated inputs"
                                : "no generated launch suits it: " + maker_.why_unsafe();
    gaps.insert(gaps.begin(), {whole_of(program_->module(), program_->definition()),
                               fmt::format("{}; {}", why, kWaysForward)});
    return gaps;
  }

 private:
  static std::optional<Case> seeded(const std::vector<Fitted>& launches, int64_t number,
                                    Draw& draw) {
    if (number < 0 || number >= std::ssize(launches)) return std::nullopt;
    Random random = draw.stream();
    Case c = launches[number].launch;
    add_seeds(c, random, Reals::either_sign);
    return c;
  }

  CaseMaker maker_;
  Reach reach_;
  std::shared_ptr<const Program> program_;
  std::set<std::string> written_;
};

}  // namespace

std::vector<Property> suites_of(const std::string& kernel) {
  const std::string op(adjudge::program::kRun);
  return {{.op = op, .variant = kernel, .suite = "random", .name = "typical"},
          {.op = op,
           .variant = kernel,
           .suite = "laws",
           .name = "at-once",
           .needs = {.buffers = true}}};
}

void drop_suites(std::vector<Property>& suites, std::vector<Gap> gaps) {
  suites.resize(1);
  suites[0].cases = 0;
  suites[0].adjoint = false;
  suites[0].needs = {};
  suites[0].gaps = [gaps = std::move(gaps)](const std::vector<Case>&, Direction) { return gaps; };
}

std::string fill_suites(std::vector<Property>& suites, const Given& given) {
  const Params& params = given.partial.params;
  std::shared_ptr<const KernelSuites> kernel;
  try {
    kernel = std::make_shared<const KernelSuites>(given);
  } catch (const reference::program::RuledOut&) {
    drop_suites(suites, other_definitions(params));
    return "";
  } catch (const reference::program::Fault& mistake) {
    // The arguments that adjudge has chosen may be to blame.
    const bool is_guess = params.has("arguments");
    if (!mistake.is_lack && !is_guess) throw;
    const auto file = reference::program::source_of(params);
    drop_suites(
        suites,
        {{whole_of(file->module(), file->find(params.text("kernel")).definition()),
          fmt::format("the reference cannot follow this kernel: {}; {}", cause_in(mistake.what()),
                      is_guess ? "--bind gives its factory other arguments" : kOnlyAWaiver)}});
    return "";
  }
  if (!kernel->can_be_judged()) {
    drop_suites(suites, kernel->why_dropped());
    return "";
  }
  for (Property& property : suites) {
    const bool laws = property.suite == "laws";
    property.adjoint = kernel->has_adjoint();
    property.cases = laws ? kernel->awkward_cases() : kernel->typical_cases();
    property.generate = [kernel, laws](Draw& draw) {
      return laws ? kernel->awkward(draw) : kernel->typical(draw);
    };
    property.in_domain = [kernel](const Case& c) {
      return keeps_to(kernel->maker().given(), kernel->maker().leaves(), c);
    };
    if (laws) continue;
    // Both directions have the same inputs, so one tells for both.
    property.gaps = [kernel](const std::vector<Case>& judged, Direction direction) {
      return direction == Direction::forward && !judged.empty() ? kernel->gaps_after(judged)
                                                                : std::vector<Gap>();
    };
  }
  return kernel->maker().note();
}

}  // namespace adjudge::properties::program
