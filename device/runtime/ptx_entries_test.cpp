#include "device/runtime/ptx_entries.hpp"

#include <gmock/gmock.h>

namespace adjudge::device {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;

const char* const kPtx = R"(
// .entry commented()
.file 1 "a .entry b.cu"
.visible .entry f(.param .u64 .ptr .align 1 p, /* , */ .param.f32 x, .param .align 8 .b8 s[24]) {}
.alias a, b; .entry bare .explicitcluster { .reg .b128 r; }
.entry _Z5scalePf(.param .u64 p) {}
.entry _ZN2ns5scaleEPd() {}
.entry _ZN2ns4tileIfLi8EEEvPT_() {}
.entry _ZN2ns4tileIdLi8EEEvPT_() {}
)";

TEST(PtxEntries, ReadsNamesAndParameters) {
  const std::vector<PtxEntry> entries = entries_of(kPtx);
  EXPECT_EQ(list_of(entries),
            "\n  f\n  bare\n  scale(float*)\n  ns::scale(double*)\n  ns::tile<float, 8>(float*)"
            "\n  ns::tile<double, 8>(double*)");
  EXPECT_THAT(entries[0].parameters,
              ElementsAre(FieldsAre("u64", 8, "", 8), FieldsAre("f32", 4, "", 4),
                          FieldsAre("b8", 24, "", 8)));
  EXPECT_EQ(entries[2].parameters.at(0).cpp_type, "float*");
  EXPECT_THAT(entries_of(".entry k(.param .f7 x)").at(0).error, ::testing::HasSubstr("'.f7'"));
}

TEST(PtxEntries, FindsKernelsByTheirCppNames) {
  const auto found = [](const char* name) {
    return list_of(entries_named(entries_of(kPtx), name));
  };
  EXPECT_EQ(found("scale"), "\n  scale(float*)");
  EXPECT_EQ(found("_ZN2ns5scaleEPd"), "\n  ns::scale(double*)");
  EXPECT_EQ(found("scale(double *)"), "\n  ns::scale(double*)");
  EXPECT_EQ(found("tile<double,8>"), "\n  ns::tile<double, 8>(double*)");
  EXPECT_EQ(entries_named(entries_of(kPtx), "tile").size(), 2);
  EXPECT_EQ(found("ale"), " none");
}

}  // namespace
}  // namespace adjudge::device
