#include "core/io/profile_json.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <tuple>

#include "core/io/tensor_json.hpp"

namespace adjudge {
namespace {

/// The one list of Profile's fields, in their order.
constexpr std::tuple kFields{std::pair{"accumulator", &Profile::accumulator},
                             std::pair{"results", &Profile::results},
                             std::pair{"compensated_sums", &Profile::compensated_sums},
                             std::pair{"summation_depth", &Profile::summation_depth},
                             std::pair{"flush_to_zero", &Profile::flush_to_zero},
                             std::pair{"flushing_atomics", &Profile::flushing_atomics},
                             std::pair{"library_ulp", &Profile::library_ulp},
                             std::pair{"whole_range", &Profile::whole_range},
                             std::pair{"weights", &Profile::weights},
                             std::pair{"coordinate_roundings", &Profile::coordinate_roundings},
                             std::pair{"rescales_coordinates", &Profile::rescales_coordinates},
                             std::pair{"weight_bits", &Profile::weight_bits},
                             std::pair{"filters_in_16_bits", &Profile::filters_in_16_bits},
                             std::pair{"operand_bits", &Profile::operand_bits},
                             std::pair{"truncation_bits", &Profile::truncation_bits},
                             std::pair{"exact_approximations", &Profile::exact_approximations}};

template <class>
struct Anything {
  template <class T>
  operator T() const {
    return {};
  }
};

/// Whether Profile can be initialised with one value more than the list has fields.
template <class... Field>
constexpr bool has_unlisted_field(const std::tuple<Field...>&) {
  return requires { Profile{Anything<Field>()..., Anything<void>()}; };
}
static_assert(!has_unlisted_field(kFields), "add Profile's new field to kFields");

template <class Visit>
void for_each_field(const Visit& visit) {
  std::apply([&](const auto&... field) { (visit(field.first, field.second), ...); }, kFields);
}

void read_field(const JsonNode& node, bool& field) { field = node.flag(); }

void read_field(const JsonNode& node, int& field) {
  field = static_cast<int>(node.integer(0, INT32_MAX));
}

void read_field(const JsonNode& node, double& field) {
  field = node.number();
  if (!std::isfinite(field) || field < 0) node.fail("must be finite and not negative");
}

void read_field(const JsonNode& node, std::optional<DType>& field) {
  if (node.is_null()) return field.reset();
  const std::string& name = node.text();
  field = node.blame([&] { return parse_dtype(name); });
}

std::string field_text(bool field) { return fmt::to_string(field); }
std::string field_text(int field) { return fmt::to_string(field); }
std::string field_text(double field) { return number_text(field); }
std::string field_text(std::optional<DType> field) {
  return field ? json_quote(name_of(*field)) : "null";
}

}  // namespace

Profile profile_from_json(const JsonNode& node) {
  Profile profile;
  std::vector<std::string_view> names;
  for_each_field([&](std::string_view name, auto member) {
    names.push_back(name);
    if (const std::optional<JsonNode> value = node.find(name)) read_field(*value, profile.*member);
  });
  node.allow_keys(names);
  return profile;
}

std::string profile_to_json(const Profile& profile) {
  const Profile plain;
  std::vector<std::string> members;
  for_each_field([&](std::string_view name, auto member) {
    if (profile.*member == plain.*member) return;
    members.push_back(json_quote(name) + ": " + field_text(profile.*member));
  });
  return fmt::format("{{{}}}", fmt::join(members, ", "));
}

}  // namespace adjudge
