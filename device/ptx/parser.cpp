#include "device/ptx/parser.hpp"

#include <bit>
#include <charconv>

#include "device/ptx/terms.hpp"

namespace adjudge::ptx {
namespace {

using Kind = Token::Kind;

constexpr uint64_t kMaxVariableBytes = uint64_t{1} << 30;

void flatten(Term term, std::vector<Term>& into) {
  if (term.kind != Term::Kind::vector) return into.push_back(std::move(term));
  for (Term& part : term.parts) flatten(std::move(part), into);
}

class Parser {
 public:
  explicit Parser(std::string_view text, uint32_t first_line = 1, Unit so_far = {})
      : in_(text, first_line), unit_(std::move(so_far)) {}

  Unit unit() && {
    if (in_.peek().text != ".version") in_.expected("'.version', with which PTX begins");
    return std::move(*this).rest();
  }

  Unit rest() && {
    while (!in_.at_end()) top_level();
    return std::move(unit_);
  }

  std::vector<Function> entries() && {
    while (seek(".entry")) {
      Function entry{.name = in_.peek().text, .line = in_.take().line, .entry = true};
      try {
        entry.parameters = parameters();
      } catch (const Error& error) {
        entry.error = error.what();
      }
      // A kernel may be declared before it is defined.
      if (std::ranges::count(unit_.functions, entry.name, &Function::name) == 0)
        unit_.functions.push_back(std::move(entry));
    }
    return std::move(unit_.functions);
  }

  std::string section(std::string_view wanted) && {
    while (seek(".section") && !in_.accept(wanted)) continue;
    seek("{");
    std::string bytes;
    for (uint32_t size = 1; !in_.at_end() && !in_.accept("}"); in_.accept(",")) {
      const bool is_number = in_.peek().kind == Kind::number || in_.peek().text == "-";
      const std::optional<Type> type = type_ahead();
      if (!is_number) in_.take();
      if (type) size = size_of(*type);
      if (type || in_.accept(":")) continue;
      const uint64_t value = is_number || in_.accept("+") ? parse_literal(in_).value : 0;
      for (uint32_t i = 0; i < size; ++i) bytes += char(value >> 8 * i);
    }
    return bytes;
  }

 private:
  uint32_t count() {
    const Token token = in_.expect(Kind::number, "a number");
    const Term term = parse_number(token);
    if (term.kind != Term::Kind::integer || term.value > UINT32_MAX) {
      reject(token.line, "'" + std::string(token.text) + "' is not a 32-bit count");
    }
    return term.value;
  }

  std::string_view name() { return in_.expect(Kind::name, "a name").text; }

  std::optional<Type> type_ahead() const {
    return in_.peek().kind == Kind::directive ? type_named(in_.peek().text.substr(1))
                                              : std::nullopt;
  }

  /// Moves past the next token that reads `text`, and says whether there was one.
  bool seek(std::string_view text) {
    while (!in_.at_end()) {
      if (in_.take().text == text) return true;
    }
    return false;
  }

  void skip_past(std::string_view text) {
    if (!seek(text)) in_.expect(text);
  }

  void top_level() {
    const uint32_t line = in_.peek().line;
    if (in_.accept(".version")) {
      in_.expect(Kind::number, "a version");
    } else if (in_.accept(".target")) {
      do {
        const std::string_view target = name();
        if (target.starts_with("sm_"))
          std::from_chars(target.begin() + 3, target.end(), unit_.architecture);
      } while (in_.accept(","));
    } else if (in_.accept(".address_size")) {
      if (count() != 64) reject(line, "only 64-bit addresses are supported");
    } else if (in_.accept(".section")) {
      skip_past("}");
    } else if (in_.accept(".pragma")) {
      skip_past(";");
    } else if (in_.accept(".file")) {
      file();
    } else {
      definition();
    }
  }

  void file() {
    const uint32_t index = count();
    std::string_view path = in_.expect(Kind::string, "a file name").text;
    path = path.substr(1, path.size() - 2);
    if (is_of_toolkit(path)) unit_.sources.toolkit_files.insert(index);
    unit_.sources.paths[index] = path;
    while (in_.accept(",")) in_.expect(Kind::number, "a number");
  }

  void definition() {
    const bool external = in_.accept(".extern");
    while (in_.accept(".visible") || in_.accept(".weak") || in_.accept(".common")) continue;
    if (in_.peek().text == ".entry" || in_.peek().text == ".func") return function();
    const auto space = space_named(in_.peek().text);
    if (space != Space::global && space != Space::constant && space != Space::shared) {
      in_.expected("a function or a variable");
    }
    declarations(unit_.variables, external);
  }

  /// The part of a declaration before the name. `bytes` is that of one element.
  Variable element() {
    Variable variable;
    variable.line = in_.peek().line;
    const auto space = space_named(in_.peek().text);
    if (!space) in_.expected("a state space");
    in_.take();
    variable.space = *space;
    std::optional<Type> type;
    while (!type) {
      if (in_.accept(".align")) {
        variable.alignment = count();
        if (!std::has_single_bit(variable.alignment) || variable.alignment > 1 << 16) {
          reject(variable.line, "an alignment must be a power of two, up to 65536");
        }
      } else if (in_.accept(".attribute")) {
        skip_past(")");
      } else if (in_.peek().text == ".v2" || in_.peek().text == ".v4") {
        variable.elements = in_.take().text[2] - '0';
      } else if (*space == Space::param && in_.accept(".b128")) {
        type = Type::b64;
        variable.elements = 2;
      } else {
        type = type_ahead();
        if (!type || (type == Type::pred && *space != Space::reg)) in_.expected("a known type");
        in_.take();
      }
    }
    if (in_.accept(".ptr")) {  // Says what the pointer points to, which changes nothing here.
      if (space_named(in_.peek().text)) in_.take();
      if (in_.accept(".align")) count();
    }
    variable.type = *type;
    variable.bytes = uint64_t{size_of(*type)} * variable.elements;
    variable.alignment = std::max<uint32_t>(variable.alignment, variable.bytes);
    return variable;
  }

  Variable declarator(Variable variable) {
    variable.name = name();
    if (variable.space == Space::reg) {
      if (in_.accept("<")) {
        variable.range = count();
        in_.expect(">");
      }
      return variable;
    }
    while (in_.accept("[")) {
      variable.bytes *= in_.peek().text == "]" ? 0 : count();
      if (variable.bytes > kMaxVariableBytes) reject(variable.line, "a variable exceeds 1 GiB");
      in_.expect("]");
    }
    if (in_.accept("=")) {
      flatten(parse_term(in_), variable.initial);
      const uint64_t given = variable.initial.size() * size_of(variable.type);
      if (variable.bytes == 0) variable.bytes = given;
      if (given > variable.bytes) reject(variable.line, "the initialiser is too long");
      if (variable.space != Space::global && variable.space != Space::constant) {
        reject(variable.line, "only .global and .const variables have initialisers");
      }
    }
    return variable;
  }

  void declarations(std::vector<Variable>& into, bool external) {
    Variable common = element();
    common.external = external;
    do into.push_back(declarator(common));
    while (in_.accept(","));
    in_.expect(";");
  }

  std::vector<Variable> parameters() {
    std::vector<Variable> list;
    if (!in_.accept("(") || in_.accept(")")) return list;
    do {
      if (in_.peek().text != ".param" && in_.peek().text != ".reg")
        in_.expected("'.param' or '.reg'");
      list.push_back(declarator(element()));
    } while (in_.accept(","));
    in_.expect(")");
    return list;
  }

  Extent extent() {
    Extent sizes{count(), 1, 1};
    for (int axis = 1; axis < 3 && in_.accept(","); ++axis) sizes[axis] = count();
    return sizes;
  }

  void function() {
    Function function;
    function.line = in_.peek().line;
    function.entry = in_.take().text == ".entry";
    if (!function.entry) function.results = parameters();
    function.name = name();
    const Lexer start = in_;
    try {
      signature(function);
      if (!in_.accept(";")) body(function);
    } catch (const Error& error) {
      in_ = start;
      function.defined = skip_function();
      if (in_.at_end() && !function.defined) throw;
      function.body.clear();
      function.error = error.what();
    }
    unit_.functions.push_back(std::move(function));
  }

  /// Says whether it had a whole body.
  bool skip_function() {
    for (int depth = 0; !in_.at_end();) {
      const std::string_view text = in_.take().text;
      depth += (text == "{") - (text == "}");
      if (depth <= 0 && (text == ";" || text == "}")) return text == "}";
    }
    return false;
  }

  void signature(Function& function) {
    function.parameters = parameters();
    for (;;) {
      if (in_.accept(".maxntid")) {
        function.max_threads = extent();
      } else if (in_.accept(".reqntid")) {
        function.required_threads = extent();
      } else if (in_.accept(".reqnctapercluster")) {
        function.cluster.shape = extent();
      } else if (in_.accept(".maxclusterrank")) {
        function.cluster.most_blocks = count();
      } else if (in_.accept(".explicitcluster")) {
        function.cluster.is_explicit = true;
      } else if (in_.accept(".minnctapersm") || in_.accept(".maxnreg") ||
                 in_.accept(".maxnctapersm")) {
        count();
      } else if (in_.accept(".pragma")) {
        skip_past(";");
      } else if (!in_.accept(".noreturn")) {
        break;
      }
    }
  }

  void body(Function& function) {
    in_.expect("{");
    function.defined = true;
    location_ = 0;
    for (int depth = 1;;) {
      Statement statement;
      statement.line = in_.peek().line;
      statement.location = location_;
      if (in_.accept("}")) {
        if (--depth == 0) return;
        statement.kind = Statement::Kind::close;
      } else if (in_.accept("{")) {
        ++depth;
        statement.kind = Statement::Kind::open;
      } else if (in_.peek().kind == Kind::directive) {
        directive(function, statement);
        continue;
      } else {
        instruction_or_label(statement);
      }
      function.body.push_back(std::move(statement));
    }
  }

  void directive(Function& function, Statement& statement) {
    if (in_.accept(".loc")) return location();
    if (in_.accept(".pragma")) return skip_past(";");
    const bool external = in_.accept(".extern");
    if (!space_named(in_.peek().text)) in_.expected("an instruction or a declaration");
    statement.kind = Statement::Kind::declaration;
    statement.variable = function.variables.size();
    declarations(function.variables, external);
    for (; statement.variable < function.variables.size(); ++statement.variable) {
      function.body.push_back(statement);
    }
  }

  void location() {
    const Extent position{count(), count(), count()};
    SourceMap::Location location{position[0], position[1], 0};
    while (in_.accept(",")) {
      if (in_.accept("inlined_at")) {
        const Extent caller{count(), count(), count()};
        const auto known = latest_.find(caller);
        location.inlined_at = known != latest_.end() ? known->second : add({caller[0], caller[1]});
      } else {
        in_.expect("function_name");
        parse_term(in_);
      }
    }
    // Line 0 marks code that the compiler made up. The line before it says more.
    if (location.line != 0) location_ = latest_[position] = add(location);
  }

  uint32_t add(SourceMap::Location location) {
    unit_.sources.locations.push_back(location);
    return unit_.sources.locations.size() - 1;
  }

  void instruction_or_label(Statement& statement) {
    if (in_.accept("@")) {
      statement.guard_negated = in_.accept("!");
      statement.guard = name();
    }
    statement.name = in_.expect(Kind::name, "an instruction").text;
    if (statement.guard.empty() && in_.accept(":")) {
      statement.kind = Statement::Kind::label;
      if (in_.accept(".callprototype") || in_.accept(".calltargets")) {
        skip_past(";");  // An indirect call is checked against the function that it reaches.
      } else if (in_.accept(".branchtargets")) {
        statement.kind = Statement::Kind::targets;
        statement.operands = parse_terms(in_, ";");
      }
      return;
    }
    while (in_.peek().kind == Kind::directive) {
      statement.modifiers.push_back(in_.take().text.substr(1));
    }
    statement.operands = parse_terms(in_, ";");
  }

  Lexer in_;
  Unit unit_;
  uint32_t location_ = 0;
  std::map<Extent, uint32_t> latest_;  ///< By file, line and column.
};

}  // namespace

Unit parse(std::string_view text) { return Parser(text).unit(); }

Unit parse_more(Unit so_far, std::string_view part, uint32_t first_line) {
  return Parser(part, first_line, std::move(so_far)).rest();
}

std::vector<Function> parse_entries(std::string_view text) { return Parser(text).entries(); }

std::string parse_section(std::string_view text, std::string_view name) {
  return Parser(text).section(name);
}

}  // namespace adjudge::ptx
