// Feeds damaged Python to the parser, under sanitizers. It may refuse a source with InputError.
// Anything else is a fault, and so is a tree that breaks what tree.hpp promises.
//
//     syntax_fuzz [SEED [COUNT [FIRST]]]
#include <fmt/format.h>
#include <sanitizer/common_interface_defs.h>

#include <algorithm>
#include <array>
#include <random>

#include "core/language/syntax/tree.hpp"
#include "core/model/error.hpp"

namespace adjudge::syntax {
namespace {

constexpr std::array<std::string_view, 6> kSeeds{
    "import warp as wp, os.path\nfrom . import (a as b, c)\nN = wp.constant(0x1_F)\n",
    "@wp.kernel\ndef k(x: 'wp.array(dtype=float)', /, n: int = 2, *a, b, **c) -> None:\n"
    "    i, j = wp.tid()\n    for k in range(-1, n ** 2):\n        if not a < b <= c and d:\n"
    "            continue\n        elif e: break\n        x[i, 1:, ::2].y += 1.5e-3 if f else "
    "g(h=1)\n"
    "    while True: return a, b\n",
    "@wp.struct\nclass S(Base):\n\t'''text'''\n\tv: wp.vec3\n\tw: int = 1; assert v, 'no'\n",
    "try:\n  with a as b: del c\nexcept* E as e:\n  raise\nfinally: pass\n"
    "match x:\n  case [1, *r] if r: pass\n",
    "s = f'{a!r:>{w}} {d['k']} {{' rb'\\x' \\\n  \"\\n\"  # comment\r\n",
    "f = lambda a, b=(yield): [c async for c in {*a} if (d := {1: 2, **e})][...] @ 2j\n"};
constexpr std::array<std::string_view, 32> kPieces{
    "(",  ")",      "[",        "]",        "{",      "}",       ":",  ",",
    "\n", "\n    ", "\t",       "'",        "\"\"\"", "f'{",     "\\", "#",
    "-",  "**",     " if ",     " else ",   "not ",   "lambda:", "0x", "1e",
    ".",  "\xc3",   "\xff\xfe", "match x:", "def f(", "class ",  "=",  "@"};

std::string damaged(std::mt19937_64& random) {
  const auto pick = [&](const auto& list) { return list[random() % list.size()]; };
  std::string text(pick(kSeeds));
  text += pick(kSeeds);
  for (uint64_t edits = random() % 4; edits > 0; --edits) {
    const size_t at = random() % (text.size() + 1);
    const std::string nearby = text.substr(at, random() % 12);
    switch (random() % 6) {
      case 0:
        text.erase(at, nearby.size());
        break;
      case 1:
        text.resize(at);
        break;
      case 2:
        text.insert(at, 1, static_cast<char>(random()));
        break;
      case 3:
        for (uint64_t copies = random() % 700; copies > 0; --copies) text.insert(at, nearby);
        break;
      default:
        text.insert(at, pick(kPieces));
    }
  }
  return text;
}

void require(bool holds, const char* fault) {
  if (!holds) throw std::logic_error(fault);
}

void check(const Module& module, const Span& span, int depth) {
  require(depth <= kMaxDepth, "the tree is too deep");
  require(span.begin <= span.end && span.end <= module.source.size(), "a span leaves the source");
  if (module.source.size() > 1000) return;
  require(span.line == 1 + std::count(&module.source[0], &module.source[span.begin], '\n'),
          "a span has the wrong line");
}

void check(const Module& module, const Expression& expression, int depth) {
  check(module, expression.span, depth);
  for (const Expression& operand : expression.operands) check(module, operand, depth + 1);
}

void check(const Module& module, const std::vector<Statement>& block, int depth) {
  for (const Statement& statement : block) {
    check(module, statement.span, depth);
    if (statement.value) check(module, *statement.value, depth + 1);
    for (const Expression& target : statement.targets) check(module, target, depth + 1);
    for (const Parameter& parameter : statement.parameters) {
      if (parameter.annotation) check(module, *parameter.annotation, depth + 1);
    }
    check(module, statement.body, depth + 1);
    check(module, statement.otherwise, depth + 1);
  }
}

uint64_t seed = 1;
uint64_t trial = 0;

void say_how_to_repeat() { fmt::print(stderr, "repeat with: syntax_fuzz {} 1 {}\n", seed, trial); }

int fuzz(uint64_t count) {
  uint64_t accepted = 0;
  for (const uint64_t end = trial + count; trial < end; ++trial) {
    std::mt19937_64 random((seed << 40) + trial);
    try {
      const Module module = parse(damaged(random), "a.py");
      check(module, module.body, 0);
      ++accepted;
    } catch (const InputError& error) {
      require(std::string_view(error.what()).starts_with("a.py:"), "an error names no file");
    }
  }
  fmt::print("{} accepted, {} refused\n", accepted, count - accepted);
  // A long run that sees only one outcome is not reaching the parser.
  return (accepted > 0 && accepted < count) || count < 100 ? 0 : 1;
}

}  // namespace
}  // namespace adjudge::syntax

int main(int count, char** arguments) {
  using namespace adjudge::syntax;
  __sanitizer_set_death_callback(say_how_to_repeat);
  try {
    if (count > 1) seed = std::stoull(arguments[1]);
    if (count > 3) trial = std::stoull(arguments[3]);
    return fuzz(count > 2 ? std::stoull(arguments[2]) : 1000);
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    std::fputs("\n", stderr);
  }
  say_how_to_repeat();
  return 1;
}
