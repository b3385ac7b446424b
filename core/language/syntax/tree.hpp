// The syntax tree of a Python source file. It records what was written and gives it no meaning:
// names are not resolved and nothing is typed.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace adjudge::syntax {

/// Where a node is written: bytes `begin` to `end` of `Module::source`. Lines count from 1.
struct Span {
  int line = 0;
  uint32_t begin = 0;
  uint32_t end = 0;
};

struct Expression {
  enum class Kind : uint8_t {
    name,       ///< `text`
    integer,    ///< `integer`. A minus sign is a `unary` around it.
    real,       ///< `real`
    boolean,    ///< `integer` is 0 or 1
    string,     ///< `text`, with escapes decoded and neighbours joined
    none,       ///< None, and an omitted part of a slice
    attribute,  ///< operands[0].text
    subscript,  ///< operands[0][operands[1], operands[2], ...]; a[i, j] has three operands
    slice,      ///< operands[0]:operands[1]:operands[2], only as an index
    call,       ///< operands[0](operands[1], ...); words[i] is the keyword of operands[i + 1] or ""
    unary,      ///< text operands[0], with text one of + - ~ not
    binary,     ///< operands[0] text operands[1], with text one of + - * / // % ** @ & | ^ << >>
    logical,    ///< operands[0] text operands[1], with text `and` or `or`
    compare,    ///< operands[0] words[0] operands[1] words[1] ...: < <= == != > >= is, is not ...
    conditional,  ///< operands[1] if operands[0] else operands[2]
    tuple,        ///< (operands...)
    list,         ///< [operands...]
    dictionary,   ///< {operands[0]: operands[1], operands[2]: ...}; `text` is "a dictionary"
    unsupported,  ///< Valid Python that the tree does not keep. `text` names it: "a lambda".
  };

  Kind kind = Kind::none;
  int height = 1;  ///< The levels of nodes from this one down.
  Span span;
  std::string text;
  uint64_t integer = 0;
  double real = 0;
  std::vector<Expression> operands;
  std::vector<std::string> words;
};

struct Parameter {
  enum class Kind : uint8_t { ordinary, positional_only, keyword_only, star, double_star };

  Kind kind = Kind::ordinary;
  std::string name;
  Span span;
  /// An annotation in quotes is parsed, so it reads as if it had none.
  std::optional<Expression> annotation;
  std::optional<Expression> fallback;
};

/// One name that an import binds, and the dotted path that it stands for.
///
///     import warp as wp             wp     warp
///     import warp.fem               warp   warp
///     from warp import sin as s     s      warp.sin
///     from warp import *            *      warp
struct Import {
  std::string name;
  std::string path;
};

struct Statement {
  enum class Kind : uint8_t {
    expression,   ///< value. Docstrings are left out of the tree.
    assign,       ///< targets[0] = targets[1] = ... = value. `x: T = 1` also has `annotation`.
    augmented,    ///< targets[0] text= value, with text as in Expression::Kind::binary
    declaration,  ///< targets[0]: annotation, as in a struct
    branch,       ///< if value: body, else: otherwise. An `elif` is a branch within `otherwise`.
    for_loop,     ///< for targets[0] in value: body, else: otherwise
    while_loop,   ///< while value: body, else: otherwise
    break_loop,
    continue_loop,
    return_value,  ///< return, with or without `value`
    pass,
    assertion,    ///< assert value
    function,     ///< @decorators def text(parameters) -> annotation: body
    class_type,   ///< @decorators class text: body. Its bases are the arguments of `value`.
    import,       ///< imports
    unsupported,  ///< `text` names it: "a with statement". `body` holds all of its blocks.
  };

  Kind kind = Kind::pass;
  /// Of a compound statement, the first line only; of a definition, the line of its name.
  Span span;
  std::string text;
  std::vector<Expression> targets;
  std::optional<Expression> value;
  std::optional<Expression> annotation;
  std::vector<Statement> body;
  std::vector<Statement> otherwise;
  std::vector<Expression> decorators;
  std::vector<Parameter> parameters;
  std::vector<Import> imports;
};

struct Module {
  std::string file;
  /// The file's text without a byte order mark, and with every line end a "\n".
  std::string source;
  std::vector<Statement> body;

  std::string_view text_of(const Span& span) const;

  /// A message in a compiler's form. `severity` is "error" or "warning"; `function` may be empty.
  ///
  ///     a.py:7:12: error: in 'scale': MESSAGE
  ///         y[i] = (x[i], 2.0)
  ///                ^~~~~~~~~~~
  std::string diagnostic(std::string_view severity, const Span& span, std::string_view function,
                         std::string_view message) const;
  /// Throws InputError with that diagnostic.
  [[noreturn]] void fail(const Span& span, std::string_view function,
                         std::string_view message) const;
};

/// The longest source, in bytes.
inline constexpr size_t kMaxSourceBytes = size_t{4} << 20;
/// No node of a tree lies deeper than this, so a walk may recurse.
inline constexpr int kMaxDepth = 600;

/// Parses Python 3.12. Throws InputError with a diagnostic. `file` is only for messages.
Module parse(std::string_view source, std::string file);

}  // namespace adjudge::syntax
