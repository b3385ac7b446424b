#include <fmt/format.h>
#include <gmock/gmock.h>

#include "core/language/syntax/tree.hpp"
#include "testing/errors.hpp"

namespace adjudge::syntax {
namespace {

using ::testing::HasSubstr;
using Kind = Statement::Kind;

/// With every operation in brackets, and its operator first.
std::string outline(const Expression& e) {
  using enum Expression::Kind;
  if (e.kind == integer || e.kind == boolean) return std::to_string(e.integer);
  if (e.kind == real) return fmt::format("{}f", e.real);
  if (e.kind == none) return "_";
  if (e.operands.empty()) return e.text;
  std::string text = "(" + e.text;
  for (const std::string& word : e.words) text += word.empty() ? "" : word + ";";
  for (const Expression& operand : e.operands) text += " " + outline(operand);
  return text + ")";
}

std::string outline(const std::string& source) {
  return outline(*parse("x = " + source, "a.py").body.at(0).value);
}

std::string error_of(const std::string& source) {
  return testing::message_of([&] { parse(source, "a.py"); });
}

std::string repeated(const std::string& text, int times) {
  std::string all;
  for (int i = 0; i < times; ++i) all += text;
  return all;
}

TEST(Parser, BindsOperatorsAsPythonDoes) {
  EXPECT_EQ(outline("a - b - c * d"), "(- (- a b) (* c d))");
  EXPECT_EQ(outline("-a ** -b ** c * d"), "(* (- (** a (- (** b c)))) d)");
  EXPECT_EQ(outline("a | b ^ c & d << e + f"), "(| a (^ b (& c (<< d (+ e f)))))");
  EXPECT_EQ(outline("not a < b <= c or d and not e"), "(or (not (<;<=; a b c)) (and d (not e)))");
  EXPECT_EQ(outline("a is not b not in c"), "(is not;not in; a b c)");
  EXPECT_EQ(outline("a if b else c if d else e"), "( b a ( d c e))");
  EXPECT_EQ(outline("f(a, k=b).y[i, 1:, ::2]"), "( (y (k; f a b)) i ( 1 _ _) ( _ _ 2))");
  EXPECT_EQ(outline("(a), (b,), [c]"), "( a ( b) ( c))");
}

TEST(Parser, ReadsLiterals) {
  EXPECT_EQ(outline("1_000, 0xfF, 0o17, 0b11, 18446744073709551615, True"),
            "( 1000 255 15 3 18446744073709551615 1)");
  EXPECT_EQ(outline("1., .5, 1e3, 2.5E-1, 1e999, 1e-999"), "( 1f 0.5f 1000f 0.25f inff 0f)");
  EXPECT_EQ(outline(R"('a\n' r"\n" """b"c""")"), "a\n\\nb\"c");
  EXPECT_EQ(outline("18446744073709551616"), "an integer beyond 64 bits");
}

TEST(Parser, NamesWhatItDoesNotKeep) {
  EXPECT_EQ(outline("lambda a, *b, c=1: a"), "a lambda");
  EXPECT_EQ(outline("[a for a, b in c if d for e in f]"), "a list comprehension");
  EXPECT_EQ(outline("{a: b for a, b in c}"), "a dictionary");
  EXPECT_EQ(outline("{a: b, **c}"), "(a dictionary a b (unpacking with two stars**; c) _)");
  EXPECT_EQ(outline("{a: b, c: d}"), "(a dictionary a b c d)");
  EXPECT_EQ(outline(R"(f"{d["k"]!r:>{width}} {{ {x:'^9} \{y}")"), "an f-string");
}

TEST(Parser, KeepsDefinitionsWithinHostCode) {
  const Module module = parse(R"py(
"""A docstring."""
try:
    import warp as wp, numpy.linalg
    from warp.types import (vector as v, matrix,)
except (A, B) as e:
    raise SystemExit(1) from e
match = {1: 2}
match match:
    case {1: x} if x > 0: pass
async def serve(): await x
def make[T](n, /, m=2, *, dtype: "wp.array(dtype=T)" = None) -> int:
    with a as b, c: del b; global g
    @wp.kernel(module="unique")
    def k(x: float):
        if x: return
        elif y: x += 1
        else: x: int = 2
    return k
)py",
                              "a.py");
  ASSERT_EQ(module.body.size(), 5);
  const std::vector<Statement>& tried = module.body[0].body;
  EXPECT_EQ(module.body[0].text, "a try statement");
  EXPECT_EQ(tried[0].imports[0].name + tried[0].imports[1].path, "wpnumpy");
  EXPECT_EQ(tried[1].imports[0].name + " " + tried[1].imports[0].path, "v warp.types.vector");
  EXPECT_EQ(module.body[1].kind, Kind::assign);
  EXPECT_EQ(module.body[2].text, "a match statement");

  const Statement& make = module.body[4];
  EXPECT_EQ(make.parameters[0].kind, Parameter::Kind::positional_only);
  EXPECT_EQ(make.parameters[2].kind, Parameter::Kind::keyword_only);
  EXPECT_EQ(outline(*make.parameters[2].annotation), "(dtype; (array wp) T)");
  const Statement& kernel = make.body[1];
  EXPECT_EQ(module.text_of(kernel.span), "def k");
  EXPECT_EQ(kernel.span.line, 15);
  const Statement& elif = kernel.body[0].otherwise.at(0);
  EXPECT_EQ(elif.body[0].text, "+");
  EXPECT_EQ(elif.otherwise.at(0).kind, Kind::assign);
}

TEST(Parser, ReadsFilesAsEditorsSaveThem) {
  for (const char* source : {"\xef\xbb\xbfif a:\r\n\tb = 1 + \\\r\n  2\r\n\r\n\tc = 3",
                             "if a:\r  b = (1 + # caf\xe9\r2)\r\f\r  c = 3\r   "}) {
    const Module module = parse(source, "a.py");
    const Statement& last = module.body.at(0).body.at(1);
    EXPECT_EQ(module.text_of(last.span), "c = 3");
    EXPECT_EQ(last.span.line, 5);
  }
  EXPECT_TRUE(parse("", "a.py").body.empty());
}

TEST(Parser, ReportsLikeACompiler) {
  EXPECT_EQ(error_of("def f():\n\t\xc3\xa9 = 1 + else\n"),
            "a.py:2:10: error: in 'f': expected an expression, but found 'else'\n"
            "    \xc3\xa9 = 1 + else\n"
            "            ^~~~");
  EXPECT_THAT(error_of("x = (1,\n2"), HasSubstr("a.py:1:5: error: this '(' is never closed"));
  EXPECT_THAT(error_of("x = [1)"), HasSubstr("does not match the '[' on line 1"));
  EXPECT_THAT(error_of("x = 'a\n'"), HasSubstr("never closed"));
  EXPECT_THAT(error_of("if a:\n\tb\n        c"), HasSubstr("mixes tabs and spaces"));
  EXPECT_THAT(error_of("if a:\n    b\n  c"), HasSubstr("matches no block"));
  EXPECT_THAT(error_of("if a:\nb"), HasSubstr("expected an indented block"));
  EXPECT_THAT(error_of("f(a=1, b)"), HasSubstr("cannot follow a keyword"));
  EXPECT_THAT(error_of("f() = 1"), HasSubstr("cannot be assigned to"));
  EXPECT_THAT(error_of("x = 0b2"), HasSubstr("not a valid number"));
  EXPECT_THAT(error_of("\xff\xfe="), HasSubstr("UTF-16"));
}

TEST(Parser, LimitsSizeAndNesting) {
  constexpr int kMany = 20000;
  EXPECT_THAT(error_of(repeated("(", kMany) + repeated(")", kMany)), HasSubstr("nested more than"));
  EXPECT_THAT(error_of(repeated("-", kMany) + "x"), HasSubstr("nested more than"));
  EXPECT_THAT(error_of("x" + repeated(" + x", kMany)), HasSubstr("chains more than"));
  EXPECT_THAT(error_of("x" + repeated(".x", kMany)), HasSubstr("chains more than"));
  EXPECT_THAT(error_of("if a: b\n" + repeated("elif a: b\n", kMany)),
              HasSubstr("nested more than"));
  EXPECT_THAT(error_of(repeated("f'{", kMany)), HasSubstr("nested too deeply"));
  EXPECT_THAT(error_of(std::string(kMaxSourceBytes + 1, ' ')), HasSubstr("the limit is 4 MiB"));
  EXPECT_LT(error_of("x" + repeated(" + x", kMany)).size(), 500);
}

}  // namespace
}  // namespace adjudge::syntax
