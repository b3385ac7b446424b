#include "core/io/description_json.hpp"

namespace adjudge {

// The bindings stop compiling when a struct gains a field.

void json_fields(JsonFields& field, Capabilities& capabilities) {
  auto& [buffers, launch, stated_ties] = capabilities;
  field.always("buffers", buffers);
  field.always("launch", launch);
  field.always("stated_ties", stated_ties);
}

void json_fields(JsonFields& field, Description& description, std::string_view name_key) {
  auto& [name, device, detail, compiler, assumptions, capabilities, version, code, architecture] =
      description;
  field.required(name_key, name);
  field.optional("version", version);
  field.required("device", device);
  field.always("device_detail", detail);
  field.optional("architecture", architecture);
  field.always("compiler", compiler);
  field.optional("code", code);
  field.always("capabilities", capabilities);
  field.always("assumptions", assumptions);
}

}  // namespace adjudge
