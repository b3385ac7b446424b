#include "reports/kernels.hpp"

#include <gmock/gmock.h>

#include "reports/formats.hpp"

namespace adjudge::reports {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

adjudge::Run two_kernels() {
  return {.kernels = {{"idle<b>", 0, {{"/s/k.cu", 3, false}}},
                      {"scan",
                       2,
                       {{"/s/k.cu", 3, true},
                        {"/s/k.cu", 7, false},
                        {"/s/k.cu", 9, false},
                        {"/s/k.cu", 12, true},
                        {"/s/k.cu", 15, false},
                        {"/s/util.cuh", 2, false}}}}};
}

TEST(Kernels, TheTableListsWhatWasNotReached) {
  const adjudge::Run run = two_kernels();
  EXPECT_THAT(kernel_table(run).rows,
              ElementsAre(ElementsAre("scan", "2", "2 of 6", "k.cu:7-9, 15, util.cuh:2"),
                          ElementsAre("idle<b>", "0", "0 of 1", "k.cu:3")));
  EXPECT_THAT(to_html(Report(run), {}), HasSubstr("<td>idle&lt;b&gt;</td>"));
}

TEST(Kernels, LcovJoinsTheKernelsOfAFile) {
  EXPECT_EQ(to_lcov(two_kernels()),
            "TN:adjudge\nSF:/s/"
            "k.cu\nDA:3,1\nDA:7,0\nDA:9,0\nDA:12,1\nDA:15,0\nLF:5\nLH:2\nend_of_record\n"
            "SF:/s/util.cuh\nDA:2,0\nLF:1\nLH:0\nend_of_record\n");
}

}  // namespace
}  // namespace adjudge::reports
