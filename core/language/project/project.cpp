#include "core/language/project/project.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "core/io/files.hpp"
#include "core/io/text.hpp"
#include "core/language/syntax/walk.hpp"
#include "core/model/error.hpp"

namespace adjudge::language {
namespace {

namespace fs = std::filesystem;

/// A package may lie beside the folder of a test or an example, so many levels up.
constexpr int kLevelsUp = 4;

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(path, ignored);
}

bool is_package(const fs::path& folder) { return is_file(folder / "__init__.py"); }

bool holds_module(const fs::path& folder, const std::string& name) {
  return is_package(folder / name) || is_file(folder / (name + ".py"));
}

std::vector<fs::path> entries_in(const fs::path& folder) {
  std::error_code ignored;
  std::vector<fs::path> entries{fs::directory_iterator(folder, ignored), fs::directory_iterator()};
  std::ranges::sort(entries);
  return entries;
}

/// Whether a package manager has filled this folder.
bool holds_installed(const fs::path& folder) {
  return std::ranges::count(entries_in(folder), ".dist-info", &fs::path::extension) > 0;
}

/// Whether an installed module is Warp code. One with compiled parts is not.
bool uses_warp(const fs::path& path, int levels = 3) {
  if (path.extension() == ".py") {
    const std::string start = start_of_file(path, 1 << 13);
    return start.find("\nimport warp") != std::string::npos || start.starts_with("import warp");
  }
  const std::vector<fs::path> entries = levels > 0 ? entries_in(path) : std::vector<fs::path>();
  return std::ranges::count(entries, ".so", &fs::path::extension) == 0 &&
         std::ranges::any_of(entries, [&](auto& entry) { return uses_warp(entry, levels - 1); });
}

bool is_module_name(const std::string& name) {
  return !name.empty() && std::ranges::all_of(name, [](unsigned char c) {
    return c == '_' || c >= 128 || std::isalnum(c) != 0;
  });
}

/// The dotted names of the modules in a folder. `prefix` is empty for one that is no package.
void list_modules(const fs::path& folder, const std::string& prefix,
                  std::vector<std::string>& names) {
  for (const fs::path& entry : entries_in(folder)) {
    const std::string stem = entry.stem().string();
    if (!is_module_name(stem) || fs::is_symlink(entry)) continue;
    if (entry.extension() == ".py" && stem != "__init__") names.push_back(prefix + stem);
    if (prefix.empty() || entry.has_extension() || !is_folder(entry)) continue;
    names.push_back(prefix + stem);
    list_modules(entry, prefix + stem + ".", names);
  }
}

/// How many packages must lie around a file for its relative imports.
size_t levels_imported(const syntax::Module& module) {
  size_t levels = 0;
  syntax::for_each_statement(module.body, [&](const syntax::Statement& statement) {
    for (const syntax::Import& import : statement.imports)
      levels = std::max(levels, std::min(import.path.find_first_not_of('.'), import.path.size()));
  });
  return levels;
}

}  // namespace

Project::Project(const fs::path& file, Dependencies dependencies)
    : dependencies_(std::move(dependencies)),
      shows_absolute_paths_(file.is_absolute()),
      folder_(fs::absolute(file).lexically_normal().parent_path()),
      root_(folder_) {
  std::string text = read_file(file, syntax::kMaxSourceBytes);
  // A package needs no __init__.py, though its top mostly has one.
  const size_t levels = is_package(folder_) ? 0 : levels_imported(syntax::parse(text, file));
  std::string name = file.stem() == "__init__" ? "" : replace_all(file.stem().string(), ".", "_");
  for (size_t level = 0; root_.has_relative_path() &&
                         (level < levels || is_package(root_) || is_package(root_.parent_path()));
       ++level, root_ = root_.parent_path()) {
    name = fmt::format("{}{}{}", root_.filename().string(), name.empty() ? "" : ".", name);
  }
  homes_[top_of(name)] = root_;
  main_ = &files_[name].emplace(name, file.string(), std::move(text));
}

std::optional<fs::path> Project::look_for(const std::string& top) const {
  const auto is_followed = [&](const fs::path& home) {
    return holds_module(home, top) && (top == "warp" || !holds_installed(home) ||
                                       uses_warp(home / top) || uses_warp(home / (top + ".py")));
  };
  if (holds_module(root_, top)) return is_followed(root_) ? std::optional(root_) : std::nullopt;
  if (const fs::path found = dependencies_.locate ? dependencies_.locate(top) : ""; !found.empty())
    return is_followed(found.parent_path()) ? std::optional(found.parent_path()) : std::nullopt;
  // Python does not find it, so the user runs the file from elsewhere, or puts it on the path.
  if (holds_module(folder_, top)) return folder_;
  fs::path home = root_;
  for (int level = 0; level <= kLevelsUp; ++level, home = home.parent_path()) {
    if (is_package(home / top) || (level == 0 && is_folder(home / top))) return home;
    if (is_package(home / "src" / top)) return home / "src";
    if (home.filename() == top) return home.parent_path();
  }
  if (holds_module(fs::current_path(), top)) return fs::current_path();
  return std::nullopt;
}

const std::optional<fs::path>& Project::home_of(const std::string& top) {
  if (!homes_.contains(top)) homes_[top] = look_for(top);
  return homes_.at(top);
}

const PythonFile* Project::read(const std::string& module, const fs::path& home) {
  const auto [entry, is_new] = files_.try_emplace(module);
  if (is_new) {
    const fs::path folder = home / replace_all(module, ".", "/");
    const fs::path plain = folder.string() + ".py";
    const fs::path path = is_package(folder) || !is_file(plain) ? folder / "__init__.py" : plain;
    const fs::path near = path.lexically_proximate(fs::current_path());
    const bool is_own =
        !shows_absolute_paths_ && (home == root_ || home == folder_ || *near.begin() != "..");
    if (is_file(path) || is_folder(folder)) {
      // One that is too long is refused when it is parsed.
      std::error_code missing;
      const size_t bytes =
          std::min<size_t>(fs::file_size(path, missing), syntax::kMaxSourceBytes + 1);
      entry->second.emplace(module, is_own ? near : path, start_of_file(path, bytes));
    }
  }
  return entry->second ? &*entry->second : nullptr;
}

const PythonFile* Project::find(const std::string& module) {
  const std::optional<fs::path>& home = home_of(top_of(module));
  return home ? read(module, *home) : nullptr;
}

const PythonFile* Project::find_near(const std::string& module) {
  const std::string top = top_of(module);
  return homes_.contains(top) || holds_module(root_, top) ? find(module) : nullptr;
}

std::optional<std::string> Project::constant(const std::string& path) {
  const auto [entry, is_new] = constants_.try_emplace(path);
  if (is_new && dependencies_.constant && !home_of(top_of(path))) {
    std::set<std::string> project;
    for (const auto& [top, home] : homes_) {
      if (home && top != "warp") project.insert(top);
    }
    entry->second = dependencies_.constant(path, project);
  }
  return entry->second;
}

std::vector<const PythonFile*> Project::files_with(const std::string& text) {
  if (!own_files_) {
    const std::string top = top_of(main_->name());
    std::vector<std::string> names{main_->name(), top};
    root_ == folder_ ? list_modules(root_, "", names) : list_modules(root_ / top, top + ".", names);
    std::stable_partition(names.begin() + 1, names.end(), [](const std::string& name) {
      return name.find("test") == std::string::npos;
    });
    own_files_.emplace();
    for (const std::string& name : names) {
      const PythonFile* file = read(name, root_);
      if (file != nullptr && (file != main_ || own_files_->empty())) own_files_->push_back(file);
    }
  }
  std::vector<const PythonFile*> files = *own_files_;
  std::erase_if(files, [&](auto* file) { return file->text().find(text) == std::string::npos; });
  return files;
}

std::string Project::imported_text() const {
  std::string text;
  for (const auto& [name, file] : files_) {
    if (file && &*file != main_ && file->is_parsed()) text += file->text();
  }
  for (const auto& [path, value] : constants_) text += value.value_or("");
  return text;
}

}  // namespace adjudge::language
