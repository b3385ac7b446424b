// PTX as it is written: the parser's output. Names point into the text, which must outlive them.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace adjudge::ptx {

/// The PTX is at fault, or the use that is made of it.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Throws Error for a line of the PTX text.
[[noreturn]] void reject(uint32_t line, std::string_view why);

using Extent = std::array<uint32_t, 3>;
using Names = std::initializer_list<std::string_view>;

// clang-format off
enum class Type : uint8_t {
  pred, b8, b16, b32, b64, u8, u16, u32, u64, s8, s16, s32, s64,
  f16, f16x2, bf16, bf16x2, tf32, f32, f64
};
// clang-format on

std::optional<Type> type_named(std::string_view name);
std::string_view name_of(Type type);
/// In bytes; 0 for a predicate.
uint32_t size_of(Type type);
constexpr bool is_signed(Type type) { return type >= Type::s8 && type <= Type::s64; }
constexpr bool is_float(Type type) { return type >= Type::f16; }
constexpr bool is_half(Type type) { return type >= Type::f16 && type <= Type::bf16x2; }
constexpr bool is_bfloat(Type type) { return type == Type::bf16 || type == Type::bf16x2; }
constexpr bool is_pair(Type type) { return type == Type::f16x2 || type == Type::bf16x2; }

enum class Space : uint8_t { generic, global, constant, shared, local, param, reg };
/// For ".global" and so on.
std::optional<Space> space_named(std::string_view directive);

/// An operand, or an element of an initialiser.
struct Term {
  enum class Kind : uint8_t {
    name,     ///< `name`, plus the offset in `value`.
    integer,  ///< `value`
    real32,   ///< The bits in `value`.
    real64,
    vector,   ///< {parts}
    address,  ///< [parts]
    list,     ///< (parts)
    pair,     ///< parts[0]|parts[1]
  };

  Kind kind = Kind::integer;
  bool negated = false;  ///< !name
  bool minus = false;    ///< -name
  bool generic = false;  ///< generic(name)
  int8_t byte = -1;      ///< 0xff00(name) takes byte 1 of the address.
  std::string_view name;
  uint64_t value = 0;
  std::vector<Term> parts;
};

struct Variable {
  std::string_view name;
  uint32_t line = 0;
  Space space = Space::reg;
  Type type = Type::b8;
  uint32_t alignment = 1;
  uint64_t bytes = 0;
  uint32_t elements = 1;          ///< Of a vector.
  std::optional<uint32_t> range;  ///< %r<9> declares %r0 to %r8.
  bool external = false;
  std::vector<Term> initial;
  uint64_t address = 0;  ///< If a loader has placed it. Only its name and space are then known.
};

struct Statement {
  enum class Kind : uint8_t { instruction, label, targets, declaration, open, close };

  Kind kind = Kind::instruction;
  bool guard_negated = false;
  uint32_t line = 0;
  uint32_t location = 0;  ///< Index into SourceMap::locations.
  uint32_t variable = 0;  ///< A declaration's index into Function::variables.
  std::string_view name;  ///< The opcode or the label.
  std::string_view guard;
  std::vector<std::string_view> modifiers;  ///< Without their dots.
  std::vector<Term> operands;

  /// Whether it is an instruction with one of these opcodes.
  bool is(Names opcodes) const {
    return kind == Kind::instruction && std::ranges::count(opcodes, name) > 0;
  }
  bool has(std::string_view modifier) const { return std::ranges::count(modifiers, modifier) > 0; }
  bool has_any(Names some) const {
    return std::ranges::find_first_of(modifiers, some) != modifiers.end();
  }
  /// The last type among its modifiers, which is that of its sources. `b32` if it names none.
  Type type() const;
  /// The first, which is that of its result.
  Type result_type() const;
};

/// What a kernel asks of the clusters that it is launched with.
struct ClusterTerms {
  std::optional<Extent> shape;
  std::optional<uint32_t> most_blocks;
  bool is_explicit = false;  ///< It must be given a shape, here or at the launch.
};

struct Function {
  std::string_view name;
  uint32_t line = 0;
  bool entry = false;
  bool defined = false;
  std::vector<Variable> results;
  std::vector<Variable> parameters;
  std::vector<Variable> variables;
  std::optional<Extent> max_threads;
  std::optional<Extent> required_threads;
  ClusterTerms cluster;
  std::vector<Statement> body;
  std::string error;  ///< Why it could not be parsed, if so. It then has no body.

  // From a loader.
  uint64_t address = 0;
  bool address_is_taken = false;  ///< Anywhere in the program, so a pointer may lead here.
};

/// What .file and .loc say of the CUDA source.
struct SourceMap {
  struct Location {
    uint32_t file = 0;
    uint32_t line = 0;
    uint32_t inlined_at = 0;  ///< An earlier location, or 0.
  };

  std::map<uint32_t, std::string> paths;  ///< As they were when the PTX was compiled.
  std::set<uint32_t> toolkit_files;
  std::vector<Location> locations{1};  ///< The first stands for "unknown".
};

struct Unit {
  int architecture = 80;  ///< Of `.target`: 90 for sm_90.
  std::vector<Variable> variables;
  std::vector<Function> functions;
  SourceMap sources;
};

/// The bits of a literal as a value of `type`, or nothing if it cannot be one.
std::optional<uint64_t> literal_bits(const Term& term, Type type);
/// What a variable's initialiser comes to. Throws Error for a name that has no address.
std::vector<std::byte> initial_bytes(
    const Variable& variable,
    const std::function<std::optional<uint64_t>(std::string_view)>& address_of);

/// Without the semicolon. With `anonymous`, each register and variable is "_".
std::string to_text(const Statement& instruction, bool anonymous = false);
std::string to_text(const Term& term, bool anonymous = false);
/// The text that an instruction was parsed from, with `code` in its place. No line moves.
std::string replace(std::string_view text, const Statement& instruction, std::string_view code);

/// A C++ name as the source spells it. Any other stays as it is.
std::string demangled(const std::string& name);

/// Without the bracketed part that ends it, if any.
std::string without_last(std::string_view text, char open, char close);
/// The same as `demangled`, less a kernel's result and parameters: "reduce<float, 128>".
std::string kernel_name(const std::string& name);
/// A variable as the CUDA source calls it: "s" for "_ZZ1kE1s".
std::string variable_name(std::string_view mangled);

/// Whether a source file belongs to CUDA or Triton, so that the line that called it says more.
bool is_of_toolkit(std::string_view path);

}  // namespace adjudge::ptx
