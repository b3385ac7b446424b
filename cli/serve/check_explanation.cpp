#include "cli/serve/check_explanation.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/model/error.hpp"
#include "properties/judge/trial.hpp"
#include "properties/suites/generate.hpp"

namespace adjudge::cli {

using properties::Witness;

namespace {

bool repeats(const Case& c) { return c.params.has("repeat") && c.params.flag("repeat"); }

}  // namespace

bool Explainer::passes(const Case& c) const {
  return properties::try_case(function, function.describe().capabilities, c).verdict ==
         Verdict::pass;
}

std::string Explainer::blame_views(const Case& c) const {
  Case dense = c;
  for (Tensor* tensor : properties::tensors_of(dense)) *tensor = tensor->contiguous();
  if (dense == c || !passes(dense)) return "";
  return "It looks like wrong logic for views: the same values pass in contiguous tensors. "
         "contiguous=True declares that the kernel wants those.";
}

std::string Explainer::blame_other_calls(Case c) const {
  if (!repeats(c)) return "";
  c.params.set("repeat", false);
  if (!passes(c)) return "";
  return "It looks like wrong logic: the kernel remembers. The case passes when it is called once.";
}

void Explainer::add_witness(std::vector<Witness>& witnesses, const Case& c) const {
  try {
    Witness witness{c, function.run(c)};
    if (properties::has_wrong_values(witness)) witnesses.push_back(std::move(witness));
  } catch (const Unsupported&) {
    return;
  } catch (const Crash&) {
    return;
  }
}

std::string Explainer::blame_values(const Case& first, const Case& smallest) const {
  std::vector<Witness> witnesses;
  add_witness(witnesses, smallest);
  if (first != smallest) add_witness(witnesses, first);
  const auto from_the_suites = [&] {
    std::vector<Witness> more;
    for (const properties::Property& suite : suites) {
      if (!(first.seeds ? suite.adjoint : suite.forward)) continue;
      // The families of data tell the causes apart, and so does the least size of each axis.
      const int cases = suite.suite == "data"                    ? suite.cases
                        : suite.suite == "sizes" && !suite.fixed ? 1
                                                                 : 0;
      for (int number = 0; number < cases; ++number)
        add_witness(more, properties::generate_case({suite, first.direction(), seed, number}));
    }
    return more;
  };
  const properties::Diagnosis diagnosis =
      properties::diagnose(std::move(witnesses), from_the_suites, function.narrow_types(smallest));
  if (diagnosis.factor != 1) {
    return fmt::format("It looks like wrong logic: in every case the values are {:.2g}% too {}.",
                       100 * std::abs(diagnosis.factor - 1),
                       diagnosis.factor > 1 ? "large" : "small");
  }
  if (diagnosis.is_slight) {
    return "It looks like lost precision, as from a cheap approximation: the errors are slight in "
           "every case. But no declaration allows it.";
  }
  if (diagnosis.declarations.empty())
    return "It looks like wrong logic, or an unstable formula: no plausible declaration allows it.";
  std::vector<std::string> all = declared;
  std::ranges::copy(diagnosis.declarations, std::back_inserter(all));
  return fmt::format("It looks like lost precision. If that is meant, precision={} allows it.",
                     all.size() == 1 ? all[0] : fmt::format("[{}]", fmt::join(all, ", ")));
}

void Explainer::operator()(const Case& first, const Case& smallest, Diagnostic& diagnostic) const {
  const auto say = [&](const std::string& line) {
    if (!line.empty()) diagnostic.lines.push_back(line);
  };
  const properties::Judgement again =
      properties::try_case(function, function.describe().capabilities, smallest);
  std::ranges::for_each(function.remarks(), say);
  if (!fails_gate(again.verdict)) {
    say("It looks like wrong logic: the case passed when it ran again, so the kernel is random or "
        "remembers earlier calls.");
  } else if (const std::string views = blame_views(smallest); !views.empty()) {
    say(views);
  } else if (const std::string calls = blame_other_calls(smallest); !calls.empty()) {
    say(calls);
  } else if (again.miss > properties::Miss::unwritten) {
    say(blame_values(first, smallest));
  } else if (again.verdict == Verdict::fail) {
    say("It looks like wrong logic.");
  }
  if (repeats(smallest))
    say("The kernel was also called on other data, first in the same tensors.");
  if (smallest.params.has("sizes") && !smallest.params.words("sizes").empty())
    say(fmt::format("sizes: {}", fmt::join(smallest.params.words("sizes"), ", ")));
}

}  // namespace adjudge::cli
