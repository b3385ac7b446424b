// What the tests of the emulator and of mutation do not show of this layer.
#include <gmock/gmock.h>

#include "device/ptx/dataflow.hpp"
#include "device/ptx/library.hpp"
#include "device/ptx/parser.hpp"

namespace adjudge::ptx {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;

TEST(ControlFlow, SplitsAtBranchesAndTheirTargets) {
  const Unit unit =
      parse(".version 9.0 .entry k() { mov r, 0; a: add r, r, 1; @p bra a; ret; st [d], r; }");
  const Dataflow flow(unit.functions[0]);
  EXPECT_THAT(
      flow.graph().blocks,
      ElementsAre(FieldsAre(0, 0, -1, 1, ElementsAre()), FieldsAre(1, 3, 1, 2, ElementsAre(0, 1)),
                  FieldsAre(4, 4, -1, -1, ElementsAre(1)), FieldsAre(5, 5, -1, -1, ElementsAre())));
  EXPECT_THAT(flow.readers(2, "r"), ElementsAre(2));
}

TEST(Sections, HoldNumbersAndOffsetsFromLabels) {
  const char* text = ".section .a { .b8 9 } .section .b { l: .b8 1, -1 .b16 .a+0x0302 .b8 l }";
  EXPECT_EQ(parse_section(text, ".b"), std::string("\x01\xff\x02\x03\x00", 5));
  EXPECT_EQ(parse_section(text, ".c"), "");
}

TEST(KernelName, IsItsStartIfItIsTooLongToDemangle) {
  EXPECT_EQ(kernel_name("_ZN1a1kIfEEvv"), "a::k<float>");
  EXPECT_THAT(kernel_name("_ZN1a1kI" + std::string(4000, 'f') + "EEvv"),
              testing::StartsWith("a::k<"));
}

TEST(FlushingAtomics, AreGlobalF32AdditionsThatTheKernelCanReach) {
  const auto flushing = [](const std::string& body) {
    return uses_flushing_atomics(
        ".version 9.0 .func f() { red.global.add.f32 [d], x; } .func g() { call g; call f; }"
        ".global .u64 table[1] = {f}; .entry k() { " +
            body + " }",
        "k");
  };
  for (const char* body : {"atom.add.f32 r, [d], x;", "red.global.add.v2.f32 [d], {x, y};",
                           "call g;", "ld.global.u64 d, [table]; call d, p;", ".reg .b128 q;"})
    EXPECT_TRUE(flushing(body)) << body;
  for (const char* body : {"", "atom.shared.add.f32 r, [d], x;", "red.add.f64 [d], x;",
                           "red.add.noftz.f16 [d], x;", "add.f32 r, x, y;", "call k;"})
    EXPECT_FALSE(flushing(body)) << body;
}

std::vector<std::string> functions_of(const Library& library, std::string_view kernel) {
  std::vector<std::string> names;
  const Unit unit = library.unit_of(*library.find(kernel), [](const auto&) { return 1; });
  for (const Function& function : unit.functions) {
    names.emplace_back(function.name);
    for (const Statement& statement : function.body) {
      if (statement.kind == Statement::Kind::instruction) names.back() += "; " + to_text(statement);
    }
  }
  return names;
}

TEST(Libraries, GiveAKernelWithOnlyWhatItReaches) {
  const Library library({R"(.version 9.0 .file 1 "{"
      .func unused() { /* } */ .pragma "}"; { 1 + } }
      .func taken() {} .func listed() {} .func called() {} .func alias(); .alias alias, called;
      .global .u64 a, table[1] = {listed};
      .entry direct() .pragma "nounroll"; { call alias; }
      .entry takes() { mov.u64 p, taken; }
      .entry indirect() { call p, prototype; })"});
  EXPECT_THAT(functions_of(library, "direct"), ElementsAre("direct; call called", "called"));
  EXPECT_THAT(functions_of(library, "indirect"),
              ElementsAre("indirect; call p, prototype", "listed", "taken"));
  EXPECT_EQ(library.variable(*library.find("table")).line, 4);
}

TEST(Libraries, LinkStrongNamesBeforeWeakAndKeepEachFilesOwn) {
  const std::string first =
      ".version 9.0 .weak .func f() { weak; } .func own() { first; }"
      ".visible .entry k() { call f; call own; }";
  const std::string second =
      ".version 9.0 .func own() { second; } .visible .func f() { call own; }";
  EXPECT_THAT(functions_of(Library({first, second}), "k"),
              ElementsAre("k; call f; call own", "f; call own$1", "own; first", "own$1; second"));
  EXPECT_THROW(Library({second, second}), Error);
  EXPECT_THROW(Library({".version 9.0 .entry k() { {}"}), Error);
  EXPECT_EQ(kernel_name("__nv_static_5__a_cu__Z1kPi"), "k");
}

}  // namespace
}  // namespace adjudge::ptx
