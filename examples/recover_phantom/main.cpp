// Recovers a phantom's pose and the thickness of its materials from two radiographs, by gradient
// descent through the texture and spectral kernels.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <cstdio>

#include "core/io/text.hpp"
#include "core/model/error.hpp"
#include "device/launch/cuda_implementation.hpp"
#include "examples/recover_phantom/picture.hpp"

namespace adjudge::example {
namespace {

constexpr Parameters kTruth{0.20, -0.30, 0.25, 0.12, -0.08, 0.10, 0.85, 1.30};
constexpr Parameters kFirstGuess{0, 0, 0, 0, 0, 0, 1, 1};

constexpr const char* kUsage =
    "usage: recover-phantom [--side PIXELS] [--steps N] [--device auto|emulator|gpu] [--out "
    "FILE.png]";

struct Arguments {
  int side = 64;
  int steps = 100;
  std::string device = "auto";
  std::string out = "phantom.png";
};

int whole_number(std::string_view flag, std::string_view text, int least, int most) {
  const std::optional<int> value = number_from<int>(text);
  if (value && *value >= least && *value <= most) return *value;
  throw InputError(fmt::format("{} is '{}'; expected {} to {}", flag, text, least, most));
}

Arguments parse(const std::vector<std::string_view>& words) {
  Arguments arguments;
  if (words.size() % 2 != 0) throw InputError(kUsage);
  for (size_t i = 0; i < words.size(); i += 2) {
    const std::string_view flag = words[i];
    const std::string_view value = words[i + 1];
    if (flag == "--side") {
      arguments.side = whole_number(flag, value, 8, 256);
    } else if (flag == "--steps") {
      arguments.steps = whole_number(flag, value, 1, 100000);
    } else if (flag == "--device" && (value == "auto" || value == "emulator" || value == "gpu")) {
      arguments.device = value;
    } else if (flag == "--out") {
      arguments.out = value;
    } else {
      throw InputError(kUsage);
    }
  }
  return arguments;
}

std::shared_ptr<device::Device> open_device(const std::string& name) {
  if (name == "emulator") return device::open_emulator();
  try {
    return device::open_gpu();
  } catch (const CannotRun&) {
    if (name == "gpu") throw;
    return device::open_emulator();
  }
}

/// Gradient descent with momentum, where each parameter's step follows its own past slopes (Adam).
class Descent {
 public:
  void step(Parameters& parameters, const Parameters& gradient) {
    ++steps_;
    for (size_t i = 0; i < parameters.size(); ++i) {
      mean_[i] += (1 - kMomentum) * (gradient[i] - mean_[i]);
      square_[i] += (1 - kMemory) * (gradient[i] * gradient[i] - square_[i]);
      const double mean = mean_[i] / (1 - std::pow(kMomentum, steps_));
      const double square = square_[i] / (1 - std::pow(kMemory, steps_));
      if (square > 0) parameters[i] -= kRate * mean / std::sqrt(square);
    }
  }

 private:
  static constexpr double kRate = 0.03;
  static constexpr double kMomentum = 0.8;
  static constexpr double kMemory = 0.999;

  int steps_ = 0;
  Parameters mean_{};
  Parameters square_{};
};

void print_row(const std::string& label, const std::string& loss, const Parameters& parameters) {
  fmt::print("{:>5} {:>9} {:8.4f}\n", label, loss, fmt::join(parameters, " "));
  std::fflush(stdout);
}

void recover(const Arguments& arguments) {
  const auto kernels = device::open_cuda(open_device(arguments.device));
  const Scanner scanner(*kernels, arguments.side);
  fmt::print("{0} views of {1} x {1} pixels, on the {2}\n", kViews, arguments.side,
             kernels->describe().device);
  const Images measured = scanner.scan(kTruth);

  const std::array names{"turn x",  "turn y",  "turn z", "shift x",
                         "shift y", "shift z", "tissue", "bone"};
  fmt::print("{:>5} {:>9} {:>8}\n", "step", "loss", fmt::join(names, " "));
  Parameters parameters = kFirstGuess;
  Descent descent;
  Comparison now = scanner.compare(parameters, measured);
  const Images guess = now.images;
  for (int step = 0; step < arguments.steps; ++step) {
    if (step % 10 == 0)
      print_row(std::to_string(step), fmt::format("{:.2e}", now.loss), parameters);
    descent.step(parameters, now.gradient);
    now = scanner.compare(parameters, measured);
  }
  print_row("found", fmt::format("{:.2e}", now.loss), parameters);
  print_row("truth", "0", kTruth);

  save_picture(arguments.out, arguments.side, measured, guess, now.images);
  fmt::print("saved {}\n", arguments.out);
}

}  // namespace
}  // namespace adjudge::example

int main(int argc, char** argv) {
  try {
    adjudge::example::recover(adjudge::example::parse({argv + 1, argv + argc}));
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "recover-phantom: %s\n", error.what());
    return dynamic_cast<const adjudge::InputError*>(&error) != nullptr ? 2 : 3;
  }
}
