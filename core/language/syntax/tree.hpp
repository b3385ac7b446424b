// The syntax tree of a Python source file. It records what was written and gives it no meaning:
// names are not resolved and nothing is typed.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace adjudge::syntax {

/// What messages call a source file. It is interned, so it is cheap to copy and outlives the file.
class FileName {
 public:
  FileName() = default;
  /// `module` tells apart the modules that were cut from one file.
  FileName(std::string_view text, std::string_view module);

  std::string_view text() const { return names_ != nullptr ? names_->first : std::string_view(); }
  std::string_view module() const {
    return names_ != nullptr ? names_->second : std::string_view();
  }
  bool operator==(const FileName&) const = default;
  std::strong_ordering operator<=>(const FileName& other) const {
    if (*this == other) return std::strong_ordering::equal;
    return std::pair(text(), module()) <=> std::pair(other.text(), other.module());
  }

 private:
  const std::pair<std::string, std::string>* names_ = nullptr;
};

/// A line of a file. By default it is none, which is false and sorts first.
struct Line {
  FileName file;
  int number = 0;

  explicit operator bool() const { return number != 0; }
  auto operator<=>(const Line&) const = default;
  /// "line 12" for a reader who is in the same file, and else "k.py:12".
  std::string seen_from(FileName other) const;
};
/// "k.py:12"
std::string format_as(const Line& line);

/// Where a node is written: bytes `begin` to `end` of `Module::source`. Lines count from 1.
struct Span {
  int line = 0;
  uint32_t begin = 0;
  uint32_t end = 0;
  FileName path;

  Line place() const { return {path, line}; }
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
    /// Valid Python that no kernel may hold. `text` names it: "a lambda". Of `*x` and `**x`,
    /// words[0] has the stars, and operands[0] is kept. Of a comprehension with one `for`, words[0]
    /// is "for", and the operands are the item, the target, what is iterated over, and the
    /// conditions.
    unsupported,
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

/// One name that an import binds, the dotted path that it stands for, and the module that runs.
///
///     import warp as wp             wp     warp        warp
///     import warp.fem               warp   warp        warp.fem
///     from warp import sin as s     s      warp.sin    warp
///     from . import a               a      .a          .
///     from warp import *            *      warp        warp
struct Import {
  std::string name;
  std::string path;
  std::string module;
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
  std::string name;  ///< Dotted, as it is imported. It may be empty.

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
Module parse(std::string_view source, std::string file, std::string name = "");

}  // namespace adjudge::syntax
