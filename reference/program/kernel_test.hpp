// A small kernel and what the reference makes of it, for tests.
#pragma once

#include <string>
#include <vector>

#include "core/ops/op.hpp"
#include "reference/program/launch.hpp"
#include "testing/errors.hpp"

namespace adjudge::reference::program {

using Numbers = std::vector<double>;

inline Tensor floats(const Numbers& numbers, const Shape& shape = {}) {
  return Tensor::of(DType::f32, shape.empty() ? Shape{std::ssize(numbers)} : shape, numbers);
}

/// The kernel `k(x, y, ...)`, with zeros in `y`.
struct Kernel {
  std::string body;
  Numbers x{2, 3, 4};
  int64_t outputs = 1;
  int64_t threads = 1;
  std::string before;
  std::string parameters = "x: wp.array(dtype=float), y: wp.array(dtype=float)";
  TensorMap others;
  Params params;

  Case launch() const {
    Case c{.op = "program.run", .params = params, .inputs = others};
    c.params.set("source", "import warp as wp\n" + before + "\n@wp.kernel\ndef k(" + parameters +
                               "):" + body + "\n");
    if (!params.has("kernel")) c.params.set("kernel", std::string("k"));
    if (!params.has("dim")) c.params.set("dim", threads);
    c.inputs.emplace("x", floats(x));
    c.inputs.emplace("y", floats(Numbers(outputs)));
    validate(c);
    return c;
  }
  Expected forward() const { return expect_launch(launch(), {}); }
  Numbers y() const { return forward().outputs.at("y").values().scalars(); }
  Expected backward(Numbers seed = {}) const {
    Case c = launch();
    seed.resize(c.input("y").count(), 1);
    c.seeds = {{"y", floats(seed, c.input("y").shape())}};
    return expect_launch(c, {});
  }
  Numbers gradient(const std::string& name = "x", const Numbers& seed = {}) const {
    return backward(seed).grads.at(name).values().scalars();
  }
  std::string error() const {
    return testing::message_of([&] { forward(); });
  }
};

}  // namespace adjudge::reference::program
