#include "device/ptx/library.hpp"

#include <fmt/format.h>

#include <unordered_set>
#include <utility>

#include "device/ptx/lexer.hpp"
#include "device/ptx/parser.hpp"

namespace adjudge::ptx {
namespace {

using Linkage = Declaration::Linkage;

/// Of two declarations of a name, the stronger one counts.
int strength(const Declaration& declaration) {
  return !declaration.defined ? 0 : declaration.linkage == Linkage::weak ? 1 : 2;
}

[[noreturn]] void reject_second(const Declaration& declaration) {
  reject(declaration.line, fmt::format("'{}' is defined twice", declaration.name));
}

void for_each_name(std::vector<Term>& terms, const std::function<void(std::string_view&)>& visit) {
  for (Term& term : terms) {
    if (term.kind == Term::Kind::name) visit(term.name);
    for_each_name(term.parts, visit);
  }
}

}  // namespace

class Library::Extraction {
 public:
  Extraction(const Library& library, const Addresses& address_of)
      : library_(library), address_of_(address_of) {}

  Unit from(const Symbol& kernel) && {
    unit_ = parse(library_.sources_[kernel.source].outline.header);
    need(kernel);
    while (!pending_.empty()) {
      const Symbol& symbol = *pending_.front();
      pending_.pop_front();
      symbol.kind == Symbol::Kind::variable ? add_variable(symbol) : add_function(symbol);
    }
    for (Function& function : unit_.functions) {
      function.address_is_taken = pointer_targets_.contains(function.name);
    }
    return std::move(unit_);
  }

 private:
  void need(const Symbol& symbol) {
    if (needed_.insert(&symbol).second) pending_.push_back(&symbol);
  }

  void add_variable(const Symbol& symbol) {
    const bool placed = symbol.defined && symbol.space != Space::shared;
    const uint64_t address = placed ? address_of_(symbol) : 0;
    unit_.variables.push_back(
        placed ? Variable{.name = symbol.name, .space = symbol.space, .address = address}
               : library_.variable(symbol));
  }

  void add_function(const Symbol& symbol) {
    const size_t known_locations = unit_.sources.locations.size();
    unit_ = parse_more(std::move(unit_), symbol.text, symbol.line);
    renumber_files(library_.sources_[symbol.source], known_locations);
    Function& function = unit_.functions.back();
    function.name = symbol.name;
    function.address = address_of_(symbol);

    std::unordered_set<std::string_view> own;
    for (const auto* list : {&function.results, &function.parameters, &function.variables}) {
      for (const Variable& variable : *list) own.insert(variable.name);
    }
    for (const Statement& statement : function.body) {
      if (statement.kind == Statement::Kind::label) own.insert(statement.name);
    }
    const std::function link = [&](std::string_view& name) {
      const Symbol* named = library_.resolve(symbol.source, name);
      if (named == nullptr) return;
      need(*named);
      if (!own.contains(name)) name = named->name;
    };
    for (Variable& variable : function.variables) for_each_name(variable.initial, link);
    for (Statement& statement : function.body) {
      if (statement.is({"call"})) follow_if_indirect(statement, symbol.source);
      for_each_name(statement.operands, link);
    }
  }

  void follow_if_indirect(const Statement& call, size_t source) {
    const auto callee = std::ranges::find(call.operands, Term::Kind::name, &Term::kind);
    if (callee == call.operands.end() || library_.resolve(source, callee->name) != nullptr) return;
    if (!pointer_targets_.empty()) return;
    for (const Symbol* target : library_.pointer_targets()) {
      pointer_targets_.insert(target->name);
      need(*target);
    }
  }

  void renumber_files(const Source& source, size_t first_location) {
    SourceMap& map = unit_.sources;
    for (size_t i = first_location; i < map.locations.size(); ++i) {
      uint32_t& file = map.locations[i].file;
      const auto found = source.files.find(file);
      file = found == source.files.end() ? UINT16_MAX : found->second;
      if (found == source.files.end() || map.paths.contains(file)) continue;
      map.paths[file] = library_.paths_[file];
      if (is_of_toolkit(map.paths[file])) map.toolkit_files.insert(file);
    }
  }

  const Library& library_;
  const Addresses& address_of_;
  Unit unit_;
  std::unordered_set<const Symbol*> needed_;
  std::deque<const Symbol*> pending_;
  std::unordered_set<std::string_view> pointer_targets_;
};

Library::Library(std::vector<std::string> texts) : sources_(texts.size()) {
  std::unordered_map<std::string_view, uint32_t> files;
  for (size_t i = 0; i < texts.size(); ++i) {
    Source& source = sources_[i];
    source.text = std::move(texts[i]);
    source.outline = outline_of(source.text);
    for (const auto& [number, path] : source.outline.files) {
      const auto [file, is_new] = files.try_emplace(path, paths_.size());
      if (is_new) paths_.push_back(path);
      source.files[number] = file->second;
    }
    link_shared_names(i);
  }
  for (size_t i = 0; i < sources_.size(); ++i) link_own_names(i);
}

Library::Symbol& Library::add_symbol(const Declaration& declaration, size_t source) {
  Symbol& symbol = symbols_.emplace_back(Symbol{declaration, source, declaration.name});
  while (!by_name_.try_emplace(symbol.name, &symbol).second) {
    symbol.name = new_names_.emplace_back(fmt::format("{}${}", symbol.name, source));
  }
  return symbol;
}

void Library::link_shared_names(size_t source) {
  for (const Declaration& declaration : sources_[source].outline.declarations) {
    if (declaration.linkage == Linkage::local) continue;
    const auto known = by_name_.find(declaration.name);
    Symbol& symbol = known == by_name_.end() ? add_symbol(declaration, source) : *known->second;
    if (known != by_name_.end() && strength(symbol) == 2 && strength(declaration) == 2) {
      reject_second(declaration);
    }
    if (strength(declaration) > strength(symbol)) symbol = {declaration, source, declaration.name};
    sources_[source].names[declaration.name] = &symbol;
  }
}

void Library::link_own_names(size_t index) {
  Source& source = sources_[index];
  for (const bool definitions : {true, false}) {
    for (const Declaration& declaration : source.outline.declarations) {
      if (declaration.linkage != Linkage::local || declaration.defined != definitions) continue;
      const Symbol*& symbol = source.names[declaration.name];
      if (definitions && symbol != nullptr && symbol->defined && symbol->source == index) {
        reject_second(declaration);
      }
      if (definitions || symbol == nullptr) symbol = &add_symbol(declaration, index);
    }
  }
  for (const auto& [alias, function] : source.outline.aliases) {
    const Symbol* meant = resolve(index, function);
    source.names[alias] = meant;
  }
}

const Library::Symbol* Library::find(std::string_view name) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? nullptr : found->second;
}

const Library::Symbol* Library::resolve(size_t source, std::string_view name) const {
  const auto found = sources_[source].names.find(name);
  return found == sources_[source].names.end() ? nullptr : found->second;
}

/// The functions that are named anywhere but in a call, or where they are defined.
const std::vector<const Library::Symbol*>& Library::pointer_targets() const {
  if (pointer_targets_) return *pointer_targets_;
  std::vector<const Symbol*> targets;
  std::unordered_set<const Symbol*> seen;
  for (const Symbol& user : symbols_) {
    bool in_body = user.kind == Symbol::Kind::variable;
    bool in_call = false;
    for (Lexer in(user.text, user.line); !in.at_end();) {
      const Token token = in.take();
      in_body |= token.text == "{";
      in_call = token.text == "call" || (in_call && token.text != ";");
      if (!in_body || in_call || token.kind != Token::Kind::name) continue;
      const Symbol* named = resolve(user.source, token.text);
      if (named && named->kind == Symbol::Kind::function && seen.insert(named).second) {
        targets.push_back(named);
      }
    }
  }
  return pointer_targets_.emplace(std::move(targets));
}

Variable Library::variable(const Symbol& symbol) const {
  std::vector<Variable> declared = parse_more({}, symbol.text, symbol.line).variables;
  Variable variable = std::move(*std::ranges::find(declared, symbol.written_name, &Variable::name));
  variable.name = symbol.name;
  for_each_name(variable.initial, [&](std::string_view& name) {
    if (const Symbol* named = resolve(symbol.source, name)) name = named->name;
  });
  return variable;
}

Unit Library::unit_of(const Symbol& kernel, const Addresses& address_of) const {
  return Extraction(*this, address_of).from(kernel);
}

}  // namespace adjudge::ptx
