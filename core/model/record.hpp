// What a run found. Every report is made from these.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/accuracy.hpp"
#include "core/model/implementation.hpp"

namespace adjudge {

enum class Verdict : uint8_t { pass, convention, unconstrained, unsupported, waived, fail, crash };
inline constexpr int kVerdicts = 7;

std::string_view name_of(Verdict verdict);
inline bool fails_gate(Verdict verdict) { return verdict >= Verdict::fail; }

/// Ends the first line of the diagnostic of a result that differs by its tie-break alone.
inline constexpr std::string_view kOtherTieBreak = "right under another tie-break";

/// Why a verdict is not `pass`.
struct Diagnostic {
  std::string where;               ///< "d coords[0,0]"; may be empty.
  std::vector<std::string> lines;  ///< What, and how far.
  bool operator==(const Diagnostic&) const = default;
};

/// Of a checker's finding, "FILE:LINE: KIND ...", the first two words of its kind: "data race".
/// Empty for a line that names no place.
std::string kind_of_finding(std::string_view line);

/// A part of what a run was asked to judge, and did not.
struct Gap {
  std::string what;  ///< "model.py:12-14", "d coords"; empty for the result as a whole.
  std::string why;   ///< The cause, and the way to get it judged.
  /// The implementation turned it down in so many words, so the run may pass without it.
  bool declined = false;
  std::string excuse;  ///< A waiver's reason, or that the baseline has it too.

  /// Whether it keeps the run from passing.
  bool is_open() const { return !declined && excuse.empty(); }
  auto operator<=>(const Gap&) const = default;
};

/// One step of a tape's forward pass, for a report to draw.
struct TapeStep {
  enum class State : uint8_t {
    idle,     ///< No gradient passes through it.
    right,    ///< Its share is judged.
    sampled,  ///< That of some of its threads is.
    not_judged,
    spoiled,  ///< It is given a wrong gradient, or goes wrong too.
    wrong,    ///< The first at which the gradient goes wrong.
    cause,    ///< It brings that about, as by an overwrite.
  };
  static constexpr int kStates = 7;

  std::string name;   ///< A kernel's, or "wp.copy".
  std::string place;  ///< Its host line.
  std::vector<std::string> reads;
  std::vector<std::string> writes;
  State state = State::idle;
  bool operator==(const TapeStep&) const = default;
};
std::string_view name_of(TapeStep::State state);

/// One id in one direction.
struct Record {
  std::string id;
  std::string op;
  Direction direction = Direction::forward;
  Verdict verdict = Verdict::unsupported;
  int64_t cases = 0;  ///< Those that ran.
  Accuracies tensors;
  Diagnostic diagnostic;
  std::string counterexample;  ///< On failure: a case file, relative to the output folder.
  /// The implementation promised the same bits under any schedule, in every case.
  bool deterministic = false;
  /// Why a failure does not fail the gate: a waiver's reason, or that the baseline has it too.
  std::string excuse;
  std::vector<Gap> gaps;
  Verdict unwaived = Verdict::fail;  ///< What a verdict of `waived` stands for.
  /// By result, unless it failed. One that holds only zeros has none.
  std::map<std::string, Sharpness> sharpness;
  std::vector<TapeStep> tape;  ///< Only the result of a whole tape has it.

  bool fails_gate() const { return adjudge::fails_gate(verdict) && excuse.empty(); }
  bool operator==(const Record&) const = default;
};

/// Excuses the failures and gaps that it matches. Each field but the reason and direction is a
/// glob.
struct Waiver {
  std::string pattern;
  std::string implementation;
  std::string device;
  std::string reason;
  std::string version;    ///< Empty for any.
  std::string direction;  ///< "forward", "adjoint", or empty for both.
  std::string saying;     ///< Found anywhere in the diagnostic; empty for any failure.
  bool operator==(const Waiver&) const = default;
};

/// What fails the gate though no record does: a regression against the baseline, or a stale waiver.
struct Objection {
  std::string kind;  ///< "vanished", "weaker", "less-accurate", "worse", "stale-waiver"
  std::string id;    ///< The result, variant or pattern concerned.
  std::string message;
  auto operator<=>(const Objection&) const = default;
};

/// A source line that has code.
struct CoveredLine {
  std::string file;
  int64_t line = 0;
  bool reached = false;
  auto operator<=>(const CoveredLine&) const = default;
};

/// A kernel of a whole program.
struct KernelUse {
  std::string name;
  int64_t launches = 0;
  std::vector<CoveredLine> lines;  ///< Sorted.
  bool operator==(const KernelUse&) const = default;
};

struct Run {
  Description implementation;
  uint64_t seed = 0;
  std::string tier;
  std::vector<std::string> patterns;
  std::string source;                     ///< A user's file, if all of its kernels were asked for.
  std::vector<std::string> replay_flags;  ///< Those that chose the implementation.
  size_t shard = 1;
  size_t shards = 1;
  /// A hash of every id that all the shards together were to run.
  std::string selection;
  size_t planned = 0;           ///< How many records this run, or this shard, was to make.
  std::vector<Waiver> waivers;  ///< Those for this implementation and device.
  std::vector<Record> records;  ///< By id, then direction.
  std::vector<Objection> objections;
  std::vector<KernelUse> kernels;  ///< By name. Only `adjudge run` has them.

  enum class Outcome : uint8_t {
    passed,
    failed,
    incomplete,      ///< It was cut short, so it shows nothing to be right.
    nothing_passed,  ///< Nothing failed either.
    not_judged,      ///< Nothing failed, but a gap is open.
  };
  /// What every report leads with, and the exit status follows.
  Outcome outcome() const;
  bool is_cut_short() const { return records.size() < planned; }
  /// Whether it has every record of every shard.
  bool is_whole() const { return shards == 1 && !is_cut_short(); }
};
std::string_view name_of(Run::Outcome outcome);

}  // namespace adjudge
