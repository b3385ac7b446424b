#include "core/io/profile_json.hpp"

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
                             std::pair{"promotion_interval", &Profile::promotion_interval},
                             std::pair{"exact_approximations", &Profile::exact_approximations},
                             std::pair{"intermediates", &Profile::intermediates},
                             std::pair{"saved", &Profile::saved},
                             std::pair{"scaled_operands", &Profile::scaled_operands},
                             std::pair{"fast_math", &Profile::fast_math},
                             std::pair{"truncating_floordiv", &Profile::truncating_floordiv}};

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

/// The context of a profile's fields.
struct Declared {};

void read_json(const JsonNode& node, double& number, Declared) {
  number = node.number();
  if (!std::isfinite(number) || number < 0) node.fail("must be finite and not negative");
}

void read_json(const JsonNode& node, std::optional<DType>& dtype, Declared) {
  if (!node.is_null()) dtype = node.as<DType>();
}

template <class T>
void profile_field(JsonFields& field, std::string_view name, T Profile::* member,
                   Profile& profile) {
  if (field.source() == nullptr && profile.*member == Profile().*member) return;
  if constexpr (std::integral<T>) {
    field.always(name, profile.*member);
  } else {
    field.always(name, profile.*member, Declared());
  }
}

}  // namespace

void json_fields(JsonFields& field, Profile& profile) {
  std::apply(
      [&](const auto&... each) { (profile_field(field, each.first, each.second, profile), ...); },
      kFields);
  field.refuse_others();
}

}  // namespace adjudge
