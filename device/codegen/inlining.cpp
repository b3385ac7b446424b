// Copies headers into a module, so that it builds with no include path.
#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/io/files.hpp"
#include "device/codegen/module.hpp"

namespace adjudge::codegen {
namespace {

namespace fs = std::filesystem;

/// Decides the conditions that follow from the target, and leaves all others as they stand. Else a
/// header's only copy could land under a condition that is false.
class Conditions {
 public:
  explicit Conditions(Target target) : target_(target) {}

  /// Whether the next line of a file stays in it.
  bool keeps(std::string_view line) {
    if (line.starts_with("#if")) {
      open_.push_back(decide(line));
      if (open_.back()) return false;
    } else if (line.starts_with("#else") && !open_.empty() && open_.back()) {
      open_.back() = !*open_.back();
      return false;
    } else if (line.starts_with("#endif") && !open_.empty()) {
      const bool was_decided = open_.back().has_value();
      open_.pop_back();
      if (was_decided) return false;
    }
    return std::ranges::count(open_, std::optional(false)) == 0;
  }

 private:
  std::optional<bool> decide(std::string_view line) const {
    const bool is_cuda = target_ == Target::cuda;
    const std::string_view macro = line.substr(line.find(' ') + 1);
    if (macro != "__CUDACC__" &&
        (is_cuda || (macro != "__CUDA_ARCH__" && macro != "__CUDACC_RTC__")))
      return std::nullopt;
    return line.starts_with("#ifdef") == is_cuda;
  }

  Target target_;
  std::vector<std::optional<bool>> open_;
};

class Inliner {
 public:
  Inliner(Target target, const std::vector<fs::path>& folders)
      : target_(target), folders_(folders) {}

  /// Another project's header is copied whole, since it may write its conditions in any way.
  void add(std::string_view text, const fs::path& folder, bool is_ours) {
    Conditions conditions(target_);
    while (!text.empty()) {
      const std::string_view line = text.substr(0, text.find('\n'));
      text.remove_prefix(std::min(line.size() + 1, text.size()));
      const bool is_moot =
          line == "#pragma once" || (target_ == Target::cpu && line.starts_with("#pragma unroll"));
      if (is_moot || (is_ours && !conditions.keeps(line))) continue;
      if (is_ours && line.starts_with("#include ") && add_header(line, folder)) continue;
      if (!line.empty() || !result_.ends_with("\n\n")) result_.append(line).push_back('\n');
    }
  }

  const std::string& result() const { return result_; }

 private:
  bool add_header(std::string_view line, const fs::path& folder) {
    const size_t begin = line.find_first_of("\"<") + 1;
    const fs::path name = line.substr(begin, line.find_first_of("\">", begin) - begin);
    const bool is_ours = line[begin - 1] == '"';
    if (!is_ours && !name.has_parent_path()) return false;  // Of the standard library.
    std::vector<fs::path> searched = folders_;
    if (is_ours) searched.insert(searched.begin(), folder);
    for (const fs::path& each : searched) {
      const fs::path file = (each / name).lexically_normal();
      if (!fs::is_regular_file(file)) continue;
      if (!seen_.insert(file).second) return true;
      add(fmt::format("\n// ==== {} ====\n",
                      (file.parent_path().filename() / file.filename()).string()),
          folder, false);
      const bool is_muted = !is_ours && target_ == Target::cpu;
      if (is_muted)
        result_ +=
            "#pragma GCC diagnostic push\n#pragma GCC diagnostic ignored \"-Wunused-parameter\"\n";
      add(read_file(file), file.parent_path(), is_ours);
      if (is_muted) result_ += "#pragma GCC diagnostic pop\n";
      return true;
    }
    return false;
  }

  Target target_;
  const std::vector<fs::path>& folders_;
  std::set<fs::path> seen_;
  std::string result_;
};

}  // namespace

std::string with_headers_inlined(const std::string& module, Target target,
                                 const std::vector<fs::path>& folders) {
  Inliner inliner(target, folders);
  inliner.add(module, folders.at(0), true);
  return inliner.result();
}

}  // namespace adjudge::codegen
