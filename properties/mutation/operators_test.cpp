// The mutations of single instructions, and which of them are proved to change nothing.
#include "properties/mutation/operators.hpp"

#include <gmock/gmock.h>

#include <algorithm>

#include "device/ptx/parser.hpp"
#include "device/runtime/device.hpp"
#include "properties/mutation/proof.hpp"

namespace adjudge::properties::mutation {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

/// A kernel in which %r0, %f0 and %rd0 may hold anything. The body marks one instruction with `>`.
class Marked {
 public:
  explicit Marked(const std::string& body, const std::string& directive = "")
      : text_(
            ".version 8.0\n.target sm_80\n.address_size 64\n"
            ".visible .entry k(.param .u64 p) " +
            directive +
            " {\n"
            ".reg .pred %p<9>; .reg .b32 %r<9>; .reg .f32 %f<9>; .reg .b64 %rd<9>;\n"
            ".reg .f64 %fd<9>; .shared .b32 s[2]; ld.param.u64 %rd0, [p];\n"
            "ld.global.nc.u32 %r0, [%rd0]; ld.global.nc.f32 %f0, [%rd0];\n" +
            body + "\nret;\n}\n"),
        mark_(text_.find("> ")),
        unit_(ptx::parse(text_.erase(mark_, 2))) {
    while (instruction().name.data() < text_.data() + mark_) ++index_;
  }

  const Statement& instruction() const { return unit_.functions[0].body.at(index_); }
  std::string with(const Mutation& mutation) const {
    return ptx::replace(text_, instruction(), mutation.code());
  }
  int count_reordered_sums() const {
    const Dataflow flow(unit_.functions[0]);
    return std::ranges::count_if(mutations_of(instruction()), [&](const Mutation& mutation) {
      return only_reorders_a_sum(flow, index_, mutation);
    });
  }
  const std::string& text() const { return text_; }

  /// What each mutation, or each proved one, makes of the instruction.
  std::vector<std::string> results(bool only_proved = false) const {
    const Dataflow flow(unit_.functions[0]);
    std::vector<std::string> found;
    for (const Mutation& mutation : mutations_of(instruction())) {
      const std::string summary = mutation.summary(instruction());
      if (!only_proved || prove(flow, index_, mutation))
        found.push_back(summary.substr(summary.find("-> ") + 3));
    }
    return found;
  }

 private:
  std::string text_;
  size_t mark_;
  ptx::Unit unit_;
  int index_ = 0;
};

std::vector<std::string> mutants(const std::string& one) { return Marked("> " + one).results(); }
std::vector<std::string> proved(const std::string& body) { return Marked(body).results(true); }

/// These make %r1, %f1 and %p1 matter.
const std::string kUseInteger = " st.global.u32 [%rd0], %r1;";
const std::string kUseFloat = " st.global.f32 [%rd0], %f1;";
const std::string kUsePredicate = " @%p1 st.global.u32 [%rd0], 1;";

TEST(Mutations, CoverEachKind) {
  EXPECT_THAT(mutants("add.s32 %r1, %r0, 4;"),
              ElementsAre("sub.s32 _, _, 4", "add.s32 _, _, 5", "add.s32 _, _, 3"));
  EXPECT_THAT(mutants("setp.lt.s32 %p1, %r0, %r2;"),
              ElementsAre("setp.ge.s32 _, _, _", "setp.le.s32 _, _, _"));
  EXPECT_THAT(mutants("fma.rn.f32 %f1, %f0, 0f3F000000, %f0;"),
              ElementsAre("mul.rn.f32 _, _, 0f3F000000", "fma.rn.f32 _, _, 0f3F800000, _",
                          "cut to 11 bits"));
  EXPECT_THAT(mutants("cvt.rn.f32.f64 %f1, %fd1;"), ElementsAre("cvt.rz.f32.f64 _, _"));
  EXPECT_THAT(mutants("mov.u32 %r1, %ctaid.x;"), ElementsAre("mov.u32 _, %ctaid.y"));
  EXPECT_THAT(mutants("st.global.v2.f32 [%rd0+-8], {%f0, %f1};"),
              ElementsAre("st.global.v2.f32 [_], {_, _}", "swapped at operand 2", "dropped"));
  EXPECT_THAT(mutants("atom.global.add.f32 %f1, [%rd0], %f0;"),
              ElementsAre("atom.global.add.f32 _, [_+4], _", "dropped", "not atomic"));
  EXPECT_THAT(mutants("bar.sync 0;"), ElementsAre("dropped"));
}

TEST(Mutations, LoadAndKeepEveryLineInPlace) {
  const auto emulator = device::open_emulator();
  for (const char* code :
       {"@!%p1 add.f32 %f1, %f0, 0f00000000;", "div.rn.f64 %fd1, %fd2, %fd3;", "not.pred %p1, %p2;",
        "mad.wide.u32 %rd1, %r0,\n 4, %rd0;", "shr.u64 %rd1, %rd0, 0;", "rem.u32 %r1, %r0, 1;",
        "atom.shared.add.u32 %r1, [s], 1;", "red.global.add.f32 [%rd0], %f0;",
        "shfl.sync.down.b32 %r1|%p1, %r0, 1, 31, -1;", "ex2.approx.ftz.f32 %f1, %f0;"}) {
    const Marked kernel(std::string("> ") + code);
    ASSERT_THAT(kernel.results(), Not(IsEmpty())) << code;
    for (const Mutation& mutation : mutations_of(kernel.instruction())) {
      const std::string text = kernel.with(mutation);
      EXPECT_NE(text, kernel.text());
      EXPECT_THAT(text, HasSubstr(mutation.code()));
      EXPECT_EQ(std::ranges::count(text, '\n'), std::ranges::count(kernel.text(), '\n'));
      EXPECT_NO_THROW(emulator->load(text)) << mutation.code();
    }
  }
}

TEST(Proofs, AResultIsDeadOnlyIfEveryPathReplacesIt) {
  EXPECT_EQ(proved("> mov.u32 %r1, 0; mov.u32 %r1, %r0;" + kUseInteger).size(), 2);
  EXPECT_THAT(
      proved("setp.eq.s32 %p1, %r0, 0; > mov.u32 %r1, 0; @%p1 mov.u32 %r1, %r0;" + kUseInteger),
      IsEmpty());
  EXPECT_THAT(proved("setp.eq.s32 %p1, %r0, 0; > mov.u32 %r1, 0; @%p1 bra A; mov.u32 %r1, %r0; A:" +
                     kUseInteger),
              IsEmpty());
  EXPECT_THAT(proved("mov.u32 %r1, 0; A:" + kUseInteger + " > mov.u32 %r1, 7; bra A;"), IsEmpty());
}

TEST(Proofs, RangesSettleComparisons) {
  const std::string lane = "mov.u32 %r2, %tid.x; and.b32 %r3, %r2, 31; ";
  EXPECT_THAT(proved(lane + "> setp.lt.s32 %p1, %r3, 32;" + kUsePredicate),
              ElementsAre("setp.lt.s32 _, _, 33"));
  EXPECT_THAT(proved("> setp.lt.s32 %p1, %r0, 32;" + kUsePredicate), IsEmpty());
  // Adding 1 to the largest int gives the least, so nothing follows from x + 1 > x.
  EXPECT_THAT(
      proved("max.s32 %r2, %r0, 5; add.s32 %r3, %r2, 1; > setp.lt.u32 %p1, %r3, -2147483648;" +
             kUsePredicate),
      Not(Contains("setp.lt.u32 _, _, -2147483647")));
  EXPECT_THAT(proved("> setp.gt.u32 %p1, %r0, 0;" + kUsePredicate), IsEmpty());
}

TEST(Proofs, ALoopCounterKeepsItsStrideButNotItsFirstValues) {
  const auto loop = [](const std::string& step) {
    return proved("mov.u32 %r2, 0; A: add.s32 %r2, %r2, " + step +
                  "; > setp.lt.s32 %p1, %r2, 4096; @%p1 bra A;");
  };
  EXPECT_THAT(loop("16"), ElementsAre("setp.lt.s32 _, _, 4095"));
  EXPECT_THAT(loop("1"), IsEmpty());
}

TEST(Proofs, ADifferenceMayBeMaskedLater) {
  EXPECT_THAT(proved("> or.b32 %r2, %r0, 2; shr.u32 %r1, %r2, 1;" + kUseInteger),
              ElementsAre("or.b32 _, _, 3"));
  EXPECT_THAT(
      proved("> or.b32 %r2, %r0, 2; add.s32 %r3, %r2, %r0; shr.u32 %r1, %r3, 1;" + kUseInteger),
      IsEmpty());
  EXPECT_THAT(
      proved("setp.eq.s32 %p2, %r0, 0; > selp.u32 %r2, 1, 0, %p2; setp.ne.s32 %p1, %r2, 0;" +
             kUsePredicate),
      ElementsAre("selp.u32 _, 2, 0, _"));
  // Added to known zeros, a low bit carries nowhere.
  const std::string add = " > add.s32 %r3, %r2, 8; and.b32 %r1, %r3, 56;" + kUseInteger;
  EXPECT_THAT(proved("shl.b32 %r2, %r0, 3;" + add), ElementsAre("add.s32 _, _, 9"));
  EXPECT_THAT(proved("mov.u32 %r2, %r0;" + add), IsEmpty());
  // Another lane may not mask it.
  EXPECT_THAT(proved("> or.b32 %r2, %r0, 2; shfl.sync.idx.b32 %r1, %r2, 0, 31, -1;" + kUseInteger),
              IsEmpty());
}

TEST(Proofs, AFlagMayHaveAnyValueButZeroWhileOnlyThatIsTested) {
  const std::string flags =
      "setp.eq.s32 %p2, %r0, 0; > selp.u32 %r2, 1, 0, %p2; and.b32 %r3, %r0, 4; "
      "or.b32 %r1, %r2, %r3; ";
  EXPECT_THAT(proved(flags + "setp.ne.s32 %p1, %r1, 0;" + kUsePredicate),
              ElementsAre("selp.u32 _, 2, 0, _"));
  EXPECT_THAT(proved(flags + "setp.ne.s32 %p1, %r1, 1;" + kUsePredicate), IsEmpty());
  EXPECT_THAT(proved(flags + "and.b32 %r3, %r1, 5; setp.ne.s32 %p1, %r3, 0;" + kUsePredicate),
              IsEmpty());
  EXPECT_THAT(proved(flags + kUseInteger), IsEmpty());
}

TEST(Proofs, WholeNumbersSurviveRoundingAndSmallOnesACut) {
  EXPECT_EQ(proved("cvt.rmi.f32.f32 %f2, %f0; > cvt.rzi.s32.f32 %r1, %f2;" + kUseInteger).size(),
            2);
  EXPECT_THAT(proved("> cvt.rzi.s32.f32 %r1, %f0;" + kUseInteger), IsEmpty());
  const auto difference = [](const std::string& type) {
    return proved("cvt.rn.f32." + type + " %f2, %r0; > sub.f32 %f1, %f2, 0f3F800000;" + kUseFloat);
  };
  EXPECT_THAT(difference("u8"), ElementsAre("cut to 11 bits"));
  EXPECT_THAT(difference("u16"), IsEmpty());
}

TEST(Proofs, AWidenedNumberSurvivesACutUntilItIsMultipliedOut) {
  const auto scaled = [](const std::string& how) {
    return proved("{ .reg .b16 h; cvt.rn.f16.f32 h, %f0; cvt.f32.f16 %f2, h; } > " + how +
                  kUseFloat);
  };
  EXPECT_THAT(scaled("mul.f32 %f1, %f2, 0f3F000000;"), ElementsAre("cut to 11 bits"));
  EXPECT_THAT(scaled("add.f32 %f1, %f2, %f2;"), ElementsAre("cut to 11 bits"));
  EXPECT_THAT(scaled("mul.f32 %f1, %f2, 0f40400000;"), IsEmpty());
  EXPECT_THAT(scaled("mul.f32 %f1, %f2, %f2;"), IsEmpty());
  // A subnormal result has its few bits at the bottom.
  EXPECT_THAT(scaled("mul.f32 %f1, %f2, 0f00800000;"), IsEmpty());
  EXPECT_THAT(proved("> add.f32 %f1, %f0, %f0;" + kUseFloat), IsEmpty());
}

TEST(Proofs, ABarrierIsIdleOnlyWithoutAConflictAcrossIt) {
  const std::string write = "st.shared.u32 [s], %r0; ";
  const std::string read = "ld.shared.u32 %r1, [s+4]; ";
  EXPECT_THAT(proved(write + "> bar.sync 0; " + read), IsEmpty());
  EXPECT_THAT(proved(read + "> bar.sync 0; " + write), IsEmpty());
  EXPECT_THAT(proved(write + "> bar.sync 0; bar.sync 0; " + read), ElementsAre("dropped"));
  EXPECT_THAT(proved(read + "> bar.sync 0; " + read + kUseInteger), ElementsAre("dropped"));
  EXPECT_THAT(proved("A: " + write + "bar.sync 0; " + read + "> bar.sync 0; bra A;"), IsEmpty());
}

TEST(Proofs, ABlockOfKnownSizeIsTriedThreadByThread) {
  const auto in_block = [](const std::string& body, const std::string& directive) {
    return Marked("mov.u32 %r2, %tid.x; " + body + kUseInteger, directive).results(true);
  };
  // The two sources never share a bit, though no bit is known in either.
  const std::string apart = "not.b32 %r3, %r2; > xor.b32 %r1, %r2, %r3;";
  EXPECT_THAT(in_block(apart, ".reqntid 64"), ElementsAre("or.b32 _, _, _"));
  EXPECT_THAT(in_block(apart, ""), IsEmpty());
  const std::string shifted = "shl.b32 %r3, %r2, 6; > xor.b32 %r1, %r2, %r3;";
  EXPECT_THAT(in_block(shifted, ".reqntid 64"), ElementsAre("or.b32 _, _, _"));
  EXPECT_THAT(in_block(shifted, ".reqntid 96"), IsEmpty());
  const std::string field = "> bfe.u32 %r1, %r2, 5, 2;";
  EXPECT_THAT(in_block(field, ".reqntid 128"), ElementsAre("bfe.u32 _, _, 5, 3"));
  EXPECT_THAT(in_block(field, ".reqntid 256"), IsEmpty());
}

TEST(Proofs, TheFillOfAMaskedLoadIsIdleOnlyUnderTheSameMask) {
  const std::string load =
      "setp.eq.s32 %p1, %r0, 0; setp.eq.s32 %p2, %r0, 1; > mov.u32 %r2, 0; "
      "@%p1 ld.global.u32 %r2, [%rd0]; add.s32 %r1, %r2, %r0; ";
  EXPECT_EQ(proved(load + "@%p1" + kUseInteger).size(), 2);
  EXPECT_EQ(proved(load + "selp.b32 %r1, %r1, 0, %p1;" + kUseInteger).size(), 2);
  const char* loop =
      "A: @%p1 mov.u32 %r3, %r1; st.global.u32 [%rd0], %r3; not.pred %p1, %p1; @%p1 bra A; @%p1";
  for (const char* rest :
       {"", "@%p2", "@!%p1", "selp.b32 %r1, 0, %r1, %p1;", "not.pred %p1, %p1; @%p1", loop,
        "shfl.sync.idx.b32 %r1, %r1, 0, 31, -1; @%p1"})
    EXPECT_THAT(proved((load + rest).append(kUseInteger)), IsEmpty()) << rest;
}

TEST(Proofs, AButterflyMayTakeItsLanesInAnotherOrderUnlessItRounds) {
  const auto reduce = [](const std::string& op, const std::string& between = "") {
    return "> shfl.sync.bfly.b32 %f2, %f0, 2, 31, -1; " + op + " %f3, %f0, %f2; " + between +
           "shfl.sync.bfly.b32 %f4, %f3, 1, 31, -1; " + op + " %f1, %f3, %f4;" + kUseFloat;
  };
  EXPECT_THAT(proved(reduce("max.f32")), ElementsAre("shfl.sync.bfly.b32 _, _, 3, 31, -1"));
  EXPECT_THAT(proved(reduce("max.f32", "st.global.f32 [%rd0], %f3; ")), IsEmpty());
  EXPECT_THAT(proved(reduce("add.f32")), IsEmpty());
  EXPECT_EQ(Marked(reduce("add.f32")).count_reordered_sums(), 1);
}

}  // namespace
}  // namespace adjudge::properties::mutation
