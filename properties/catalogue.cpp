#include "properties/catalogue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/error.hpp"
#include "core/op.hpp"
#include "core/pattern.hpp"

namespace adjudge::properties {

#define ADJUDGE_FAMILY(family)               \
  namespace family {                         \
  void add_properties(Catalogue& catalogue); \
  }
#include "properties/families.inc"
#undef ADJUDGE_FAMILY

Tier parse_tier(std::string_view name) {
  if (name == "quick") return Tier::quick;
  if (name == "full") return Tier::full;
  if (name == "soak") return Tier::soak;
  throw InputError(fmt::format("unknown tier '{}'; expected quick, full or soak", name));
}

int Property::cases_in(Tier run) const {
  static constexpr std::array kEffort{1, 4, 40};
  if (fixed || run <= tier) return cases;
  return cases * kEffort.at(static_cast<size_t>(run)) / kEffort.at(static_cast<size_t>(tier));
}

Property property_of_case(const std::string& name, const Case& c) {
  return {.op = c.op,
          .variant = find_op(c.op).variant_name(c),
          .suite = "case",
          .name = name,
          .generate = [c](Draw&) { return c; },
          .fixed = true,
          .adjoint = c.seeds.has_value()};
}

void Catalogue::add_boundary(const std::string& name, Case c, Tier tier) {
  validate(c);
  Property property = property_of_case(name, c);
  property.suite = "boundary";
  property.tier = tier;
  property.cases = 2;
  add(std::move(property));
}

const Catalogue& catalogue() {
  static const Catalogue all = [] {
    Catalogue built;
#define ADJUDGE_FAMILY(family) family::add_properties(built);
#include "properties/families.inc"
#undef ADJUDGE_FAMILY
    return built;
  }();
  return all;
}

std::vector<Property> select(const std::vector<std::string>& patterns, Tier tier) {
  const std::vector<Property>& all = catalogue().properties;
  std::vector<bool> chosen(all.size());
  for (const std::string& pattern : patterns.empty() ? std::vector<std::string>{"*"} : patterns) {
    std::vector<size_t> matching;
    Tier earliest = Tier::soak;
    for (size_t i = 0; i < all.size(); ++i) {
      if (!matches(pattern, all[i].id())) continue;
      matching.push_back(i);
      earliest = std::min(earliest, all[i].tier);
    }
    if (matching.empty())
      throw CannotRun(
          fmt::format("nothing matches '{}'; `adjudge list` shows what there is", pattern));
    for (const size_t i : matching)
      chosen[i] = chosen[i] || all[i].tier <= std::max(tier, earliest);
  }
  std::vector<Property> selected;
  for (size_t i = 0; i < all.size(); ++i) {
    if (chosen[i]) selected.push_back(all[i]);
  }
  return selected;
}

}  // namespace adjudge::properties
