// In Warp a tile is memory, which views share and calls may change. Here it is a value, so this
// works out, before a function is lowered, which variable each change comes down to.
#pragma once

#include <map>
#include <set>

#include "core/language/tree.hpp"

namespace adjudge::codegen {

bool holds_tiles(const language::Type& type);
/// Whether it assigns to an element of a tile, or updates one.
bool stores_element(const language::Node& node);

class TileUses {
 public:
  using Known = std::map<const language::Function*, TileUses>;

  /// Refuses a change that could not be followed to every variable that shares it.
  static const TileUses& of(const language::Function& function, Known& known);

  /// By variable that is always a view of one other, and holds only where it lies in that.
  std::map<size_t, size_t> roots;
  /// Its caller gets their new values.
  std::vector<size_t> changed_parameters;
  /// It or a callee stores to elements of tiles, which a part of a block may do alone.
  bool stores_elements = false;
  /// It only reads elements of the tiles that it is given, so a part of a block may call it.
  bool only_indexes = false;

  /// The variables that a trip of the loop may leave different.
  std::set<size_t> changed_by(const language::Statement& loop) const;
  /// The variable that holds the tile which `node` refers to, if one does.
  std::optional<size_t> root_of(const language::Node& node) const;
  bool leads_to_store(const language::Node& node) const;

 private:
  TileUses(const language::Function& function, Known& known);

  void note_binding(const language::Node& target, const language::Node* value);
  void add_changes(const language::Node& node, std::set<size_t>& changed) const;
  void choose_views(const language::Function& function);

  Known* known_;
  /// By variable: what it is a view of, or itself where it gets a tile of its own.
  std::multimap<size_t, size_t> bindings_;
  std::set<size_t> indexed_;
  bool returns_view_ = false;
};

}  // namespace adjudge::codegen
