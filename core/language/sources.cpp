#include "core/language/sources.hpp"

#include <fmt/format.h>

#include "core/io/text.hpp"
#include "core/model/case.hpp"
#include "core/model/error.hpp"

namespace adjudge::language {
namespace {

/// A list of NAME=TEXT.
Binds entries_of(const Params& params, std::string_view list) {
  Binds entries;
  if (!params.has(list)) return entries;
  for (const std::string& word : params.words(list)) {
    const size_t equals = word.find('=');
    if (equals == 0 || equals == std::string::npos)
      throw InputError(fmt::format("'{}' has '{:.60}'; expected NAME=VALUE", list, word));
    entries[word.substr(0, equals)] = word.substr(equals + 1);
  }
  return entries;
}

class StoredSources final : public Sources {
 public:
  StoredSources(PythonFile main, const Binds& modules, const Binds& paths, Binds constants)
      : main_(main.name()), constants_(std::move(constants)) {
    files_.emplace(main_, std::move(main));
    for (const auto& [name, text] : modules) {
      files_.try_emplace(
          name, name, paths.contains(name) ? paths.at(name) : replace_all(name, ".", "/") + ".py",
          text);
    }
  }

  const PythonFile& main() override { return files_.at(main_); }

  const PythonFile* find(const std::string& module) override {
    if (const auto found = files_.find(module); found != files_.end()) return &found->second;
    const auto within = files_.lower_bound(module + ".");
    if (within == files_.end() || !within->first.starts_with(module + ".")) return nullptr;
    return &files_.try_emplace(module, module, "__init__.py", "").first->second;
  }

  std::optional<std::string> constant(const std::string& path) override {
    const auto found = constants_.find(path);
    return found == constants_.end() ? std::nullopt : std::optional(found->second);
  }

 private:
  std::string main_;
  std::map<std::string, PythonFile> files_;
  Binds constants_;
};

}  // namespace

const syntax::Module& PythonFile::module() const {
  if (!module_) module_ = syntax::parse(text_, path_, name_);
  return *module_;
}

std::shared_ptr<Sources> sources_of(std::string_view source, const std::string& path) {
  return std::make_shared<StoredSources>(PythonFile("", path, std::string(source)), Binds(),
                                         Binds(), Binds());
}

std::shared_ptr<Sources> sources_of(const Params& params) {
  return std::make_shared<StoredSources>(
      PythonFile(params.has("module") ? params.text("module") : "", params.text("name"),
                 params.text("source")),
      entries_of(params, "modules"), entries_of(params, "files"), entries_of(params, "constants"));
}

std::string absolute_name(const syntax::Module& importer, const std::string& path) {
  const size_t dots = std::min(path.find_first_not_of('.'), path.size());
  if (dots == 0) return path;
  std::string package = importer.name;
  for (size_t up = importer.file.ends_with("__init__.py") ? 1 : 0; up < dots; ++up) {
    const size_t last = package.rfind('.');
    if (last == std::string::npos) return "";
    package.erase(last);
  }
  return dots == path.size() || package.empty() ? package : package + "." + path.substr(dots);
}

}  // namespace adjudge::language
