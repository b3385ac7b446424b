#include "cli/user_kernels.hpp"

#include <fmt/format.h>

#include <cmath>

#include "cli/selection.hpp"
#include "core/io/case_file.hpp"
#include "core/io/text.hpp"
#include "core/model/error.hpp"
#include "oracles/dependencies.hpp"
#include "properties/suites/program/kernel_file.hpp"

namespace adjudge::cli {
namespace {

using properties::program::Interval;
using properties::program::KernelFile;

/// The reference runs every thread, and lists every element.
constexpr int64_t kMostElements = 1 << 20;

/// Empty if a part is not a number.
template <class Number>
std::vector<Number> numbers_of(std::string_view text, std::string_view separator) {
  std::vector<Number> numbers;
  for (const std::string& part : split(text, separator)) {
    const std::optional<Number> number = number_from<Number>(part);
    if (!number) return {};
    numbers.push_back(*number);
  }
  return numbers;
}

Shape extents_of(std::string_view option, const std::string& text) {
  const Shape extents = numbers_of<int64_t>(text, ",");
  double count = extents.empty() || extents.size() > 4 ? 0 : 1;
  for (const int64_t extent : extents) count *= static_cast<double>(std::max<int64_t>(extent, 0));
  if (count < 1 || count > kMostElements) {
    throw InputError(fmt::format(
        "{} has '{}'; expected 1 to 4 positive extents, such as 8,3, whose product is at most 2^20",
        option, text));
  }
  return extents;
}

Interval interval_of(const std::string& text) {
  const std::vector<double> ends = numbers_of<double>(text, ":");
  if (ends.empty() || ends.size() > 2 || !(ends.front() <= ends.back()) ||
      !(std::max(-ends.front(), ends.back()) < 0x1p61)) {
    throw InputError(
        fmt::format("--range has '{}'; expected LOW:HIGH or one value, below 2^61 in size", text));
  }
  return {ends.front(), ends.back()};
}

KernelFile file_of(const UserKernels& given, const std::string& python) {
  if (given.tile_block > 1024) {
    throw InputError(fmt::format("--tile-block is {}; the limit is 1024", given.tile_block));
  }
  const auto tell = [](const std::string& note) { fmt::print(stderr, "note: {}\n", note); };
  KernelFile file{.project = std::make_shared<language::Project>(
                      given.file, oracles::dependencies_in(python, tell)),
                  .binds = given.binds,
                  .tile_block = static_cast<int64_t>(given.tile_block),
                  .on_note = tell};
  for (const std::string& bind : given.binds) setting_of("--bind", bind);
  if (!given.dim.empty()) file.dim = extents_of("--dim", given.dim);
  for (const std::string& shape : given.shapes) {
    const auto [name, extents] = setting_of("--shape", shape);
    file.shapes[name] = extents_of("--shape", extents);
  }
  for (const std::string& range : given.ranges) {
    const auto [name, ends] = setting_of("--range", range);
    file.ranges[name] = interval_of(ends);
  }
  return file;
}

}  // namespace

std::vector<Option> UserKernels::options() {
  return {{"--kernel", &file, "Judge the kernels of this Warp source file instead of the suites",
           "FILE.py"},
          {"--bind", &binds, "With --kernel: a factory's argument, or another value for a constant",
           "NAME=VALUE"},
          {"--dim", &dim, "With --kernel: the launch's extents; inferred by default", "N[,N...]"},
          {"--shape", &shapes, "With --kernel: an array's extents; inferred by default",
           "NAME=N[,N...]"},
          {"--range", &ranges, "With --kernel: the values of an argument, ends included",
           "NAME=LOW:HIGH"},
          {"--tile-block", &tile_block,
           "With --kernel: the threads that share tiles; 32 by default", "N"}};
}

bool UserKernels::are_chosen() const {
  if (!file.empty()) return true;
  if (binds.empty() && dim.empty() && tile_block == 0 && shapes.empty() && ranges.empty()) {
    return false;
  }
  throw InputError("--bind, --dim, --shape, --range and --tile-block need --kernel FILE.py");
}

std::vector<properties::Property> UserKernels::select(const std::vector<std::string>& cases,
                                                      const std::vector<std::string>& patterns,
                                                      const std::string& python) {
  const KernelFile kernels = file_of(*this, python);
  std::vector<properties::Property> all;
  if (cases.empty()) {
    all = properties_of(kernels, patterns);
  } else {
    std::vector<Case> completed;
    all = load_cases(cases, {}, [&](Case& c) { completed.push_back(c = complete(kernels, c)); });
    all = select_cases(kernels, std::move(all), completed, patterns);
  }
  imports = kernels.project->imported_text();
  return all;
}

}  // namespace adjudge::cli
