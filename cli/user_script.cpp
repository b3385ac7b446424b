#include "cli/user_script.hpp"

#include <fmt/format.h>

#include "core/io/files.hpp"
#include "core/model/error.hpp"
#include "core/process/process.hpp"
#include "oracles/python.hpp"
#include "properties/tape/recording.hpp"

namespace adjudge::cli {

Option UserScript::option() {
  return {"--script", &file,
          "Run this Warp script, and judge its kernels and tapes; its arguments follow --",
          "FILE.py"};
}

std::string UserScript::name() const { return std::filesystem::path(file).stem(); }

properties::tape::Script UserScript::record(const std::filesystem::path& python,
                                            const std::vector<std::string>& patterns) {
  read_file(file);  // For its error.
  const std::filesystem::path& folder = folder_.emplace().path();
  std::vector<std::string> command = oracles::recording_command(folder, file, {python});
  command.insert(command.end(), arguments.begin(), arguments.end());
  const Ending ending = Process(command).wait();
  if (exists(folder / "unreadable")) throw InputError(read_file(folder / "unreadable"));

  std::vector<Gap> gaps;
  if (ending.status != 0) {
    const std::string how = exists(folder / "error") ? "raised " + read_file(folder / "error")
                            : ending.signal != 0
                                ? fmt::format("was ended by signal {}", ending.signal)
                                : fmt::format("exited with status {}", ending.status);
    gaps.push_back({"the rest of the script", fmt::format("{} {}", file, how)});
  }
  return {folder, name(), patterns, std::move(gaps)};
}

std::vector<properties::tape::TapeFile> take_tape_files(std::vector<std::string>& files) {
  std::vector<properties::tape::TapeFile> tapes;
  std::erase_if(files, [&](const std::filesystem::path& file) {
    if (!properties::tape::is_tape_file(file)) return false;
    tapes.push_back({fmt::format("{}/{}/case/{}", properties::tape::kOp, tapes.size() + 1,
                                 file.stem().string()),
                     file});
    return true;
  });
  return tapes;
}

}  // namespace adjudge::cli
