// A user's folder, in which tests run the built program.
#pragma once

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "core/io/files.hpp"
#include "core/io/json.hpp"
#include "testing/scratch.hpp"

namespace adjudge::testing {

class UsersFolder : public ::testing::Test {
 protected:
  Finished adjudge(const std::vector<std::string>& arguments) const {
    return run_adjudge(arguments, scratch_.path());
  }
  Finished check(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"check", "--device", "emulator"});
    return adjudge(arguments);
  }
  std::string text_of(const std::string& name) const { return read_file(scratch_.path() / name); }
  bool exists(const std::string& name) const {
    return std::filesystem::exists(scratch_.path() / name);
  }
  void replace_in(const std::string& name, const std::string& before,
                  const std::string& after) const {
    std::string text = text_of(name);
    scratch_.write(name, text.replace(text.find(before), before.size(), after));
  }
  JsonNode report(const std::string& out = "out") const {
    return JsonNode::load(scratch_.path() / out / "report.json");
  }

  /// Writes tile.sum in Python, and gives the value of --impl. The two are expressions in the input
  /// `a`, the right sum `out` and the right gradient `grad`.
  std::string python_sum(const std::string& out = "out", const std::string& grad = "grad",
                         const std::string& file = "sum.py") const {
    scratch_.write(file,
                   "import numpy as np\nOPS = ['tile.sum']\n"
                   "def run(op, params, inputs, seeds):\n"
                   "    a = inputs['a']\n"
                   "    out = a.sum(axis=1)\n"
                   "    grad = np.ones_like(a) * seeds.get('out', out)[:, None]\n"
                   "    return {'out': " +
                       out + "}, {'a': " + grad + "}\n");
    return "python:" + file;
  }
  /// Writes a case of tile.sum, and gives its name. `more` is JSON members.
  std::string sum_case(const std::string& data = "[[1, 2, 3]]", const std::string& more = "",
                       const std::string& file = "case.json") const {
    scratch_.write(file, R"({"op": "tile.sum", "inputs": {"a": {"dtype": "f32", "data": )" + data +
                             "}}" + (more.empty() ? "" : ", " + more) + "}");
    return file;
  }
  /// Writes one waiver for any implementation and device, and gives its file.
  std::string waiver(const std::string& pattern, const std::string& more = "") const {
    scratch_.write("waiver.json",
                   R"([{"pattern": ")" + pattern +
                       R"(", "implementation": "*", "device": "*", "reason": "we know")" +
                       (more.empty() ? "" : ", " + more) + "}]");
    return "waiver.json";
  }

  Scratch scratch_;
};

/// The seed of `sum_case`.
inline constexpr const char* kSeedOfOne = R"("seeds": {"out": {"dtype": "f32", "data": [1]}})";

}  // namespace adjudge::testing
