// Runs the built gate as a user would, on the shipped kernels or on a copy with a fault.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <string>
#include <vector>

#include "core/io/json.hpp"
#include "testing/scratch.hpp"

namespace adjudge::testing {

/// One `adjudge check`, on the emulator unless the arguments say otherwise.
class Gate {
 public:
  /// `program` is one in build/tests to run instead of adjudge.
  explicit Gate(std::vector<std::string> arguments, const std::string& program = "");

  const Finished& finished() const { return finished_; }
  /// Throws if no report was written.
  JsonNode report() const;
  /// The report's results with this verdict, or all of them.
  std::vector<JsonNode> results(std::string_view verdict = "") const;
  std::filesystem::path counterexample(const JsonNode& result) const;

 private:
  Scratch out_;
  Finished finished_;
};

/// Replaces the one place where `before` stands in a file of the kernels folder. Any run of white
/// space matches any other, so that formatting does not matter.
struct Edit {
  std::string file;
  std::string before;
  std::string after;
};

/// A copy of the kernels with these edits, in `scratch`. Throws if one does not apply.
std::filesystem::path changed_kernels(const Scratch& scratch, const std::vector<Edit>& edits);

/// Puts `statement` in place of the one by which thread 0 stores a row's sum. It can use `out`.
Edit storing_sums_by(const std::string& statement);
/// For that: a second thread adds 0 to the sum, in a race with its store.
inline constexpr const char* kRacingStore =
    "if (threadIdx.x == 0) out.set(0, 0, result);"
    "if (threadIdx.x == blockDim.x - 1) out.add(0, 0, T{});";

/// An entry of the fault catalogue.
struct Fault {
  std::string name;  ///< Letters, digits and underscores.
  std::vector<Edit> edits;
  /// Where to look for it. Keep these to a few kernels, since each is compiled anew.
  std::vector<std::string> patterns;
  /// Every counterexample's inputs hold at most this many numbers in all; 0 for no limit.
  int64_t most_numbers = 0;
  /// Some diagnostic must contain this.
  std::string diagnostic;
  /// For a fault in the kernel compiler, the program that has it: "adjudge-G05".
  std::string program;
};

/// The faults of generated kernels, by name: G01, G02, G05, G07, G08, L01 and L02. It has no
/// patterns yet.
Fault program_fault(const std::string& name);

inline void PrintTo(const Fault& fault, std::ostream* stream) { *stream << fault.name; }

/// The gate must catch each fault, with a counterexample that fails again on the faulty kernels and
/// passes on the shipped ones. A family lists its faults in properties/suites/NAME/faults_test.cpp:
///   INSTANTIATE_TEST_SUITE_P(Name, PlantedFault, ::testing::ValuesIn(faults()),
///   ::testing::PrintToStringParamName());
class PlantedFault : public ::testing::TestWithParam<Fault> {};

}  // namespace adjudge::testing
