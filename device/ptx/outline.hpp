// What a PTX text declares and where, found without reading any body or initialiser.
#pragma once

#include "device/ptx/syntax.hpp"

namespace adjudge::ptx {

struct Declaration {
  enum class Kind : uint8_t { kernel, function, variable };
  enum class Linkage : uint8_t { local, external, weak, visible };

  std::string_view name;
  std::string_view text;  ///< All of it, for parse_more.
  uint32_t line = 0;
  Kind kind = Kind::variable;
  Linkage linkage = Linkage::local;
  Space space = Space::generic;  ///< Of a variable.
  bool defined = false;
  bool managed = false;
};

struct Outline {
  std::string_view header;  ///< Its version and target.
  std::vector<Declaration> declarations;
  std::map<std::string_view, std::string_view> aliases;
  std::map<uint32_t, std::string_view> files;
};

/// Throws Error, naming the line.
Outline outline_of(std::string_view text);

}  // namespace adjudge::ptx
