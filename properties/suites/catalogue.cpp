#include "properties/suites/catalogue.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "core/model/error.hpp"
#include "core/model/pattern.hpp"
#include "core/ops/op.hpp"

namespace adjudge::properties {

#define ADJUDGE_FAMILY(family)               \
  namespace family {                         \
  void add_properties(Catalogue& catalogue); \
  }
#include "properties/suites/families.inc"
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
#include "properties/suites/families.inc"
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

std::vector<Property> select_in_depth(const std::string& pattern, Tier tier) {
  const std::string variant =
      std::ranges::count(pattern, '/') > 1 ? variant_of(pattern) + "/" : pattern;
  const std::vector<Property> known = select({variant}, Tier::soak);
  const Property& first = known.front();
  const auto is_other = [&](const Property& property) {
    return property.op != first.op || property.variant != first.variant;
  };
  if (std::ranges::any_of(known, is_other)) return select({pattern}, tier);

  Catalogue all{.properties = known};
  if (catalogue().in_depth.contains(first.op))
    catalogue().in_depth.at(first.op)(all, first.variant);
  // Those added last have the most cases.
  std::map<std::string, Property> by_id;
  for (const Property& property : all.properties) {
    if (matches(pattern, property.id())) by_id.insert_or_assign(property.id(), property);
  }
  if (by_id.empty()) return select({pattern}, tier);
  std::vector<Property> selected;
  selected.reserve(by_id.size());
  for (auto& entry : by_id) selected.push_back(std::move(entry.second));
  return selected;
}

}  // namespace adjudge::properties
