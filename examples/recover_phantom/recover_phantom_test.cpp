#include <gmock/gmock.h>
#include <zlib.h>

#include <sstream>

#include "core/io/files.hpp"
#include "testing/scratch.hpp"

namespace adjudge::example {
namespace {

using ::testing::DoubleNear;
using ::testing::HasSubstr;
using ::testing::Pointwise;

testing::Finished run(std::vector<std::string> arguments, const testing::Scratch& scratch) {
  arguments.insert(arguments.begin(), installation_root() / "bin" / "recover-phantom");
  return testing::run_program(arguments, scratch.path());
}

/// The parameters in the table's row with this label.
std::vector<double> row(const std::string& table, const std::string& label) {
  std::istringstream line(table.substr(table.find("\n" + label) + 1 + label.size()));
  double loss = 0;
  line >> loss;
  std::vector<double> parameters(8);
  for (double& parameter : parameters) line >> parameter;
  EXPECT_FALSE(line.fail()) << table;
  return parameters;
}

TEST(RecoverPhantom, FindsThePoseAndTheThicknessesAndSavesAPicture) {
  const testing::Scratch scratch;
  const testing::Finished finished = run({"--side", "12", "--device", "emulator"}, scratch);
  ASSERT_EQ(finished.status, 0) << finished.err;
  const std::vector<double> truth = row(finished.out, "truth");
  EXPECT_THAT(row(finished.out, "    0"), ::testing::Not(Pointwise(DoubleNear(0.2), truth)));
  EXPECT_THAT(row(finished.out, "found"), Pointwise(DoubleNear(0.002), truth)) << finished.out;

  // The one data chunk must unpack to 996 x 402 RGB pixels, with a byte before each row.
  const std::string png = read_file(scratch.path() / "phantom.png");
  ASSERT_THAT(png, ::testing::StartsWith("\x89PNG"));
  const std::string packed = png.substr(png.find("IDAT") + 4);
  std::vector<Bytef> rows(1 << 21);
  uLongf size = rows.size();
  ASSERT_EQ(
      uncompress(rows.data(), &size, reinterpret_cast<const Bytef*>(packed.data()), packed.size()),
      Z_OK);
  EXPECT_EQ(size, (996 * 3 + 1) * 402);
}

TEST(RecoverPhantom, NamesABadArgument) {
  const testing::Finished finished = run({"--side", "3"}, testing::Scratch());
  EXPECT_EQ(finished.status, 2);
  EXPECT_THAT(finished.err, HasSubstr("--side is '3'; expected 8 to 256"));
}

}  // namespace
}  // namespace adjudge::example
