// Everything that can be checked. Each `properties/suites/NAME/family.cpp` adds its ops'
// properties.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "core/model/record.hpp"
#include "properties/judge/shrink.hpp"
#include "properties/suites/draw.hpp"

namespace adjudge::properties {

enum class Tier : uint8_t { quick, full, soak };
/// Throws InputError.
Tier parse_tier(std::string_view name);

/// Gives a case with seeds if its op has an adjoint. The forward result drops them.
using Generator = std::function<Case(Draw&)>;

struct Property {
  std::string op;
  std::string variant;  ///< Op::variant_name of every case that it generates.
  std::string suite;    ///< "boundary", "exact", "random", "laws"
  std::string name;
  Tier tier = Tier::quick;  ///< The first tier that runs it.
  int cases = 1;            ///< In that tier. Later tiers run more, unless it is `fixed`.
  Generator generate;
  int more_adjoint_cases = 0;  ///< After the others, in every tier.
  bool fixed = false;
  bool forward = true;
  bool adjoint = true;  ///< Ignored if the op has none.
  Capabilities needs;
  /// Its cases carry source text that is known to be valid, so refusing one is a `crash`.
  bool has_source = false;
  /// Optional: makes a failing case smaller, in place of shrinking its generator's choices.
  std::function<Case(Case, const StillFails&, Budget&)> reduce;
  /// Optional: whether an edited case keeps to what the user asked of the generator.
  std::function<bool(const Case&)> in_domain;
  /// Optional: what the cases of one result leave unjudged, such as lines that none of them
  /// reached. A property that cannot run at all has 0 `cases`, and says why here.
  std::function<std::vector<Gap>(const std::vector<Case>& judged, Direction)> gaps;

  /// Optional: what chooses its cases beside the seed, in place of its id.
  std::string seeded_by;

  std::string id() const { return op + "/" + variant + "/" + suite + "/" + name; }
  int cases_in(Tier run) const;
};

struct Catalogue {
  std::vector<Property> properties;
  /// By op. An op that has none, such as a user's, has a domain that only its generator knows, so
  /// its inputs are never edited.
  std::map<std::string, Shrinker, std::less<>> shrinkers;
  /// By op, where a valid case may be one that nothing could pass, as when its indices make threads
  /// race. Shrinking never turns a fair case into such a one.
  std::map<std::string, std::function<bool(const Case&)>, std::less<>> is_fair;
  /// By op: adds to the diagnostic of a failure what else its smallest case shows.
  std::map<std::string, std::function<void(const Case&, const Description&, Diagnostic&)>>
      explainers;
  /// By op, where some variants lack suites in every tier: adds all the suites of one variant.
  std::map<std::string, std::function<void(Catalogue&, const std::string& variant)>> in_depth;

  void add(Property property) { properties.push_back(std::move(property)); }
  /// A named, fixed case. It runs twice, with and without fused multiply-adds.
  void add_boundary(const std::string& name, Case c, Tier tier = Tier::quick);
  /// Adds the suite "laws" for one variant: the laws that hold for every op, on the cases of
  /// `typical`, whose suite and name are ignored. `blocks` are the block sizes to try.
  void add_laws(const Property& typical, const std::vector<int>& blocks = {32, 64, 96, 128, 256});
};

const Catalogue& catalogue();

/// The properties that match any pattern, or all if there is none, in `tier`. A pattern that
/// matches nothing there reaches into later tiers, so that any id replays. Throws CannotRun, naming
/// a pattern that matches nothing at all.
std::vector<Property> select(const std::vector<std::string>& patterns, Tier tier);

/// The same for one pattern, except that one which selects a single variant gets every suite that
/// it matches, whichever tier has it.
std::vector<Property> select_in_depth(const std::string& pattern, Tier tier);

/// A user's validated case as a property of the suite "case". It runs exactly as given.
Property property_of_case(const std::string& name, const Case& c);

}  // namespace adjudge::properties
