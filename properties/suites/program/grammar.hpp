// The grammar of random programs. Whatever it derives is well typed, stays within its arrays, ends,
// has no race, and overwrites nothing that a reverse pass reads.
//
// In a rule's text, `$` and a letter is derived further. The sorts of value are
//   f float   i int   v vec3   m mat22   q quat   p Pair   r a view of one row
//   z the state of a random stream   t a tile of 6 floats   g one of 6 x 6
// and a sort's capital is a variable of it that may be assigned to. The other letters are
//   b a condition   c a float literal   k an index from 0 to 2   j one from 0 to 1   n a count of
//   trips   u a float of moderate size   s a statement   B a block   0, 1 the rule's new variables
//   w a factor that is not 0 and has no gradient   x a statement on tiles
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace adjudge::properties::program {

/// What a rule needs of the program and of the place where it is used.
enum Feature : uint16_t {
  kAnywhere = 0,
  kBranches = 1,
  kLoops = 2,
  kComposites = 4,
  kMemory = 8,
  kCalls = 16,
  kInKernel = 32,
  kInLoop = 64,
  kInFloatFunction = 128,
  // A baseline holds the programs of the themes that lack these, so a new rule needs one of them.
  kUpdates = 256,
  kReuse = 512,
  kDraws = 1024,
  kTiles = 2048,  ///< The kernel has only statements on tiles.
  kGeometry = 4096,
};

struct Rule {
  char symbol;
  int needs;
  int weight;
  std::string_view text;
  /// The sorts of `$0` and `$1`. With a block in the text, only that sees them, and cannot assign.
  std::string_view declares;
};

/// A function, struct or constant that a program has if it names it.
struct Definition {
  std::string_view name;
  std::string_view text;
  /// The parameters that its placeholders may use: a sort, a letter, and so on.
  std::string_view parameters;
  int place = kAnywhere;
};

std::span<const Rule> rules();
/// One may name only those before it.
std::span<const Definition> definitions();
/// All that a kernel may have, with their annotations.
std::span<const std::string_view> kernel_parameters();

}  // namespace adjudge::properties::program
