// Reads as much DWARF as the layout of a struct needs.
#include "device/runtime/debug_types.hpp"

#include <algorithm>
#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>

#include "device/ptx/parser.hpp"

namespace adjudge::device {
namespace {

// clang-format off
enum Tag : uint8_t {
  kArray = 1, kClass = 2, kParameter = 5, kMember = 13, kPointer = 15, kStruct = 19, kUnion = 23,
  kBase = 28, kSubrange = 33, kFunction = 46
};
enum Attribute : uint16_t {
  kName = 3, kByteSize = 11, kBitSize = 13, kUpperBound = 47, kCount = 55, kLocation = 56,
  kDeclaration = 60, kExternal = 63, kType = 73, kLinkageName = 0x2007
};
// clang-format on

/// A section's bytes. Reading past the end throws std::out_of_range.
class Section {
 public:
  Section(std::string_view text, std::string_view name) : bytes_(ptx::parse_section(text, name)) {}

  bool is_over() const { return at >= bytes_.size(); }
  uint64_t fixed(int size) {
    uint64_t value = 0;
    for (int i = 0; i < size; ++i) value |= uint64_t{uint8_t(bytes_.at(at++))} << 8 * i;
    return value;
  }
  uint64_t varying() {
    uint64_t value = 0;
    for (uint64_t shift = 0, byte = 0x80; (byte & 0x80) != 0; shift += 7) {
      value |= ((byte = fixed(1)) & 0x7F) << shift % 64;
    }
    return value;
  }
  std::string text() {
    std::string all;
    while (const auto letter = char(fixed(1))) all += letter;
    return all;
  }

  size_t at = 0;

 private:
  std::string bytes_;
};

struct DebugEntry {
  uint64_t tag = 0;
  std::string name;
  std::map<uint64_t, uint64_t> values;
  std::vector<const DebugEntry*> children;

  uint64_t value(Attribute attribute) const {
    return values.contains(attribute) ? values.at(attribute) : 0;
  }
  bool is_data_member() const {
    return (tag == kMember || tag == kBase) && value(kDeclaration) == 0 && value(kExternal) == 0;
  }
};

void read_attribute(Section& info, uint64_t attribute, uint64_t form, DebugEntry& entry) {
  static const std::map<uint64_t, int> fixed{{1, 8},  {5, 2},  {6, 4},  {7, 8},  {11, 1}, {12, 1},
                                             {14, 4}, {16, 8}, {17, 1}, {18, 2}, {19, 4}, {20, 8}};
  static const std::map<uint64_t, int> blocks{{3, 2}, {4, 4}, {10, 1}};
  if (form == 8) {
    const std::string text = info.text();
    if (attribute == kLinkageName || (attribute == kName && entry.name.empty())) entry.name = text;
  } else if (form == 13 || form == 15 || form == 21) {
    entry.values[attribute] = info.varying();
  } else if (fixed.contains(form)) {
    entry.values[attribute] = info.fixed(fixed.at(form));
  } else {
    const uint64_t size = form == 9 ? info.varying() : info.fixed(blocks.at(form));
    const size_t end = info.at + size;
    // A member's place is the expression "add this offset".
    if (attribute == kLocation && info.fixed(1) == 35) entry.values[attribute] = info.varying();
    info.at = end;
  }
}

class DebugTypes {
 public:
  explicit DebugTypes(std::string_view ptx) {
    struct Form {
      uint64_t tag = 0;
      bool has_children = false;
      std::vector<std::pair<uint64_t, uint64_t>> attributes;
    };
    std::map<uint64_t, Form> forms;
    Section abbreviations(ptx, ".debug_abbrev");
    while (const uint64_t code = abbreviations.varying()) {
      Form& form = forms[code] = {abbreviations.varying(), abbreviations.fixed(1) != 0};
      while (const uint64_t attribute = abbreviations.varying()) {
        form.attributes.emplace_back(attribute, abbreviations.varying());
      }
      abbreviations.varying();
    }
    Section info(ptx, ".debug_info");
    std::vector<DebugEntry*> open;
    for (info.at = 11; !info.is_over();) {  // Past the unit's header.
      const size_t offset = info.at;
      const uint64_t code = info.varying();
      if (code == 0 && open.size() <= 1) break;
      if (code == 0) {
        open.pop_back();
        continue;
      }
      const Form& form = forms.at(code);
      DebugEntry& entry = entries_[offset] = {form.tag};
      for (const auto& [attribute, how] : form.attributes)
        read_attribute(info, attribute, how, entry);
      if (!open.empty()) open.back()->children.push_back(&entry);
      if (form.has_children) open.push_back(&entry);
    }
  }

  const DebugEntry& parameter(std::string_view function, size_t index) const {
    std::vector<const DebugEntry*> all;
    for (const auto& [offset, entry] : entries_) {
      if (entry.tag != kFunction || entry.name != function || !all.empty()) continue;
      std::ranges::copy_if(entry.children, std::back_inserter(all),
                           [](const DebugEntry* child) { return child->tag == kParameter; });
    }
    return *all.at(index);
  }

  /// Without its typedefs and qualifiers.
  const DebugEntry& type_of(const DebugEntry& entry) const {
    const DebugEntry& type = entries_.at(entry.values.at(kType));
    const bool is_plain =
        type.tag == kPointer || type.tag == kArray || type.values.contains(kByteSize);
    return is_plain ? type : type_of(type);
  }

  const DebugEntry& pointee(const DebugEntry& type, size_t offset) const {
    if (type.tag == kPointer) return type_of(type);
    if (type.tag == kArray) return pointee(type_of(type), offset % members(type_of(type)).size());
    for (const DebugEntry* member : type.children) {
      if (!member->is_data_member()) continue;
      const size_t within = offset - member->value(kLocation);
      if (within < members(type_of(*member)).size()) return pointee(type_of(*member), within);
    }
    throw std::out_of_range("no pointer lies there");
  }

  std::vector<bool> members(const DebugEntry& type) const {
    if (type.tag == kArray) return elements(type);
    const bool has_members = type.tag == kStruct || type.tag == kClass || type.tag == kUnion;
    // Of a union, only what all its members cover is sure to be written.
    std::vector<bool> all(type.tag == kPointer ? 8 : type.value(kByteSize),
                          !has_members || type.tag == kUnion);
    for (const DebugEntry* member : type.children) {
      if (!member->is_data_member() || member->values.contains(kBitSize)) continue;
      const std::vector<bool> own = members(type_of(*member));
      for (size_t i = 0; i < all.size(); ++i) {
        const size_t within = i - member->value(kLocation);
        const bool covers = within < own.size() && own[within];
        all[i] = type.tag == kUnion ? all[i] && covers : all[i] || covers;
      }
    }
    return all;
  }

 private:
  std::vector<bool> elements(const DebugEntry& array) const {
    const std::vector<bool> one = members(type_of(array));
    uint64_t count = 1;
    for (const DebugEntry* axis : array.children) {
      if (axis->tag != kSubrange) continue;
      count *=
          axis->values.contains(kUpperBound) ? axis->value(kUpperBound) + 1 : axis->value(kCount);
    }
    std::vector<bool> all;
    for (uint64_t i = 0; i < uint32_t(count) && all.size() >> 24 == 0; ++i) {
      all.insert(all.end(), one.begin(), one.end());
    }
    return all;
  }

  std::map<size_t, DebugEntry> entries_;  ///< By offset.
};

}  // namespace

std::vector<bool> member_bytes(std::string_view ptx, std::string_view entry, size_t parameter,
                               size_t offset) {
  try {
    const DebugTypes types(ptx);
    return types.members(types.pointee(types.type_of(types.parameter(entry, parameter)), offset));
  } catch (const std::out_of_range&) {
    return {};
  } catch (const ptx::Error&) {
    return {};
  }
}

}  // namespace adjudge::device
