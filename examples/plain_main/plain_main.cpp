// Judges a kernel from an ordinary program, with no test framework.
#include <adjudge/check.hpp>
#include <iostream>

int main() try {
  const auto forward = [](adjudge::Call& call) {
    const adjudge::DeviceArray a = call.input("a");
    call.launch("row_sums", call.threads(a.extent(0)), call.output("out"), a, a.extent(0),
                a.extent(1));
  };
  const adjudge::CheckResult result =
      adjudge::check({HERE "/row_sums.cu", forward}, "tile.sum/f32/");
  std::cout << result.summary;
  return result.ok() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << "\n";
  return 2;
}
