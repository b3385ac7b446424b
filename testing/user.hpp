// A user's folder, in which tests run the built program.
#pragma once

#include <gmock/gmock.h>

#include <ostream>
#include <string>
#include <vector>

#include "core/io/files.hpp"
#include "core/io/json.hpp"
#include "testing/scratch.hpp"

namespace adjudge {

inline void PrintTo(const Finished& run, std::ostream* stream) {
  *stream << "exit status " << run.status << ", after\n" << run.out << run.err;
}

}  // namespace adjudge

namespace adjudge::testing {

using Words = std::vector<std::string>;
using RunMatcher = ::testing::Matcher<Finished>;

// NOLINTBEGIN(readability-identifier-naming): matchers read as GoogleMock's own do.

/// Each of the texts is somewhere in the standard output.
RunMatcher Prints(const auto&... texts) {
  return ::testing::Field("out", &Finished::out, ::testing::AllOf(::testing::HasSubstr(texts)...));
}

/// The same for standard error.
RunMatcher Complains(const auto&... texts) {
  return ::testing::Field("err", &Finished::err, ::testing::AllOf(::testing::HasSubstr(texts)...));
}

inline RunMatcher Exits(int status, const RunMatcher& also = ::testing::_) {
  return ::testing::AllOf(::testing::Field("status", &Finished::status, status), also);
}

// NOLINTEND(readability-identifier-naming)

inline Words joined(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

/// For $ADJUDGE_CUDA_DRIVER: a "GPU" that answers as the emulator does.
inline std::string stand_in_driver() { return installation_root() / "tests/libstand_in_driver.so"; }

class UsersFolder : public ::testing::Test {
 protected:
  Finished adjudge(const Words& arguments) const { return run_adjudge(arguments, scratch_.path()); }
  /// A bash script, in which "$0" is adjudge.
  Finished shell(const std::string& script) const {
    return run_program({"bash", "-c", script, installation_root() / "bin/adjudge"},
                       scratch_.path());
  }
  Finished check(const Words& arguments) const {
    return adjudge(joined({"check", "--device", "emulator"}, arguments));
  }
  /// These two are `check` with base.json.
  Finished against_baseline(const Words& arguments) const {
    return check(joined(arguments, {"--baseline", "base.json"}));
  }
  Finished update_baseline(const Words& arguments) const {
    return against_baseline(joined(arguments, {"--update-baseline"}));
  }

  std::filesystem::path path(const std::string& name) const { return scratch_.path() / name; }
  std::string text_of(const std::string& name) const { return read_file(path(name)); }
  JsonNode json_of(const std::string& name) const { return JsonNode::load(path(name)); }
  bool exists(const std::string& name) const { return std::filesystem::exists(path(name)); }
  void replace_in(const std::string& name, const std::string& before,
                  const std::string& after) const {
    std::string text = text_of(name);
    scratch_.write(name, text.replace(text.find(before), before.size(), after));
  }
  JsonNode report(const std::string& out = "out") const { return json_of(out + "/report.json"); }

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
