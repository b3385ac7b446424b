// PTX texts that are linked together, from which one kernel at a time is parsed.
#pragma once

#include <deque>
#include <unordered_map>

#include "device/ptx/outline.hpp"

namespace adjudge::ptx {

class Library {
 public:
  /// What a name stands for. No two have the same name: a file's own is changed if it must be.
  struct Symbol : Declaration {
    size_t source = 0;  ///< Which text has it.
    std::string_view written_name;
  };
  using Addresses = std::function<uint64_t(const Symbol&)>;

  /// Throws Error for a text that is malformed outside its functions, or a name defined twice.
  explicit Library(std::vector<std::string> texts);
  Library(const Library&) = delete;
  Library& operator=(const Library&) = delete;

  const std::deque<Symbol>& symbols() const { return symbols_; }
  /// Null if there is none.
  const Symbol* find(std::string_view name) const;

  /// Its initialiser has the names that `find` knows. Throws Error.
  Variable variable(const Symbol& symbol) const;
  /// A kernel and all that it can reach. `address_of` places functions, and .global and .const
  /// variables, so that every kernel finds them in the same place. Throws Error.
  Unit unit_of(const Symbol& kernel, const Addresses& address_of) const;

 private:
  struct Source {
    std::string text;
    Outline outline;
    std::unordered_map<std::string_view, const Symbol*> names;
    std::map<uint32_t, uint32_t> files;  ///< From its own numbers to the library's.
  };
  class Extraction;

  Symbol& add_symbol(const Declaration& declaration, size_t source);
  void link_shared_names(size_t source);
  void link_own_names(size_t source);
  const Symbol* resolve(size_t source, std::string_view name) const;
  const std::vector<const Symbol*>& pointer_targets() const;

  std::vector<Source> sources_;
  std::vector<std::string_view> paths_;
  std::deque<Symbol> symbols_;
  std::unordered_map<std::string_view, Symbol*> by_name_;
  std::deque<std::string> new_names_;
  mutable std::optional<std::vector<const Symbol*>> pointer_targets_;
};

}  // namespace adjudge::ptx
