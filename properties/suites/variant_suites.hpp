// Turns a family's generators into the properties of one variant.
#pragma once

#include <string>
#include <type_traits>
#include <utility>

#include "properties/suites/catalogue.hpp"

namespace adjudge::properties {

/// A generator is called as `(options, draw)`, or as `(options, draw, random)`. Its stream is then
/// drawn first, so that the data stay the same while the structure shrinks.
template <class Options>
struct VariantSuites {
  Catalogue& catalogue;
  Options options;
  Property common;  ///< The op, the variant and the tier, and whatever else all its suites share.

  /// With no suite or name: what the laws, for one, are made from.
  template <class Generate>
  Property cases_of(Generate generate, int64_t cases = 1) const {
    Property property = common;
    property.cases = static_cast<int>(cases);
    property.generate = [options = options, generate = std::move(generate)](Draw& draw) {
      if constexpr (std::is_invocable_v<Generate, const Options&, Draw&>) {
        return generate(options, draw);
      } else {
        Random random = draw.stream();
        return generate(options, draw, random);
      }
    };
    return property;
  }

  /// The result may be amended until the catalogue next grows.
  template <class Generate>
  Property& add(const char* suite, std::string name, int64_t cases, Generate generate) const {
    Property& property = catalogue.properties.emplace_back(cases_of(std::move(generate), cases));
    property.suite = suite;
    property.name = std::move(name);
    return property;
  }
};

}  // namespace adjudge::properties
