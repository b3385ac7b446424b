// What `adjudge run` and the substitute tell each other. Settings go in through the environment.
// Messages come back through a file, each in one write, so a program that dies loses none.
#pragma once

#include <string>
#include <vector>

namespace adjudge::substitutes {

inline constexpr const char* kLogVariable = "ADJUDGE_RUN_LOG";
inline constexpr const char* kArchitectureVariable = "ADJUDGE_EMULATE";
inline constexpr const char* kCheckedBlocksVariable = "ADJUDGE_RUN_CHECKED_BLOCKS";
inline constexpr const char* kBudgetVariable = "ADJUDGE_RUN_BUDGET";
inline constexpr const char* kScheduleVariable = "ADJUDGE_RUN_SCHEDULE";

/// The first byte of a message. Its fields follow. A kernel has its name in the PTX.
enum class Topic : char {
  site = 's',      ///< key, each frame's file and hexadecimal offset, then Python's line
  finding = 'f',   ///< kernel, kind, place, text
  note = 'n',      ///< kernel, kind, place, text
  gap = 'g',       ///< what, why
  stop = 'x',      ///< what, why; a gap after which the process ends
  declined = 'd',  ///< what, why
  launch = 'l',    ///< kernel
  lines = 'c',     ///< kernel, file, then numbers of lines that have code
  reached = 'r',   ///< kernel, file, then numbers of lines that ran
  progress = 'p',  ///< kernel, blocks done, blocks in all
};

inline constexpr char kEndOfField = '\x1f';
inline constexpr char kEndOfMessage = '\x1e';
/// In any field, a site's key between these two stands for its file and line.
inline constexpr char kStartOfSite = '\x02';
inline constexpr char kEndOfSite = '\x03';

}  // namespace adjudge::substitutes
