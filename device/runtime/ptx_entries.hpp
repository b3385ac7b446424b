// The kernels that a PTX text declares, and finding one by its C++ name.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace adjudge::device {

struct PtxParameter {
  std::string type;  ///< "u64", "f32"; a struct is "b8".
  size_t bytes;
  std::string cpp_type;  ///< "float const*"; empty unless the entry's name is mangled.
  size_t alignment = 1;
};

struct PtxEntry {
  std::string name;
  std::string signature;  ///< Demangled, as "ns::scale<float>(float*, int)"; else the name.
  std::string error;      ///< Why its parameters could not be read, if so.
  std::vector<PtxParameter> parameters;
};

/// Reads declarations only, and passes over what it cannot follow: a Device judges the text.
/// Throws InputError if that is not even made of PTX's tokens.
std::vector<PtxEntry> entries_of(std::string_view text);

/// The entries that `name` may mean. It is a PTX name, or a C++ name that may leave out namespaces,
/// template arguments and parameters. A full name hides those that match only in part.
std::vector<PtxEntry> entries_named(const std::vector<PtxEntry>& entries, std::string_view name);

/// "ns::scale<float, 8>"
std::string instance_name(const PtxEntry& entry);
/// The same without spaces.
std::string short_name(const PtxEntry& entry);

/// One indented line each, for a message.
std::string list_of(const std::vector<PtxEntry>& entries);

}  // namespace adjudge::device
