#include "cli/run/substitution.hpp"

#include <cstdlib>

#include "core/io/files.hpp"
#include "core/model/error.hpp"
#include "device/substitutes/loader/names.hpp"
#include "device/substitutes/log.hpp"

namespace adjudge::cli {
namespace {

constexpr const char* kSubstitute = "lib/libadjudge-cuda.so";
constexpr const char* kLoader = "lib/libadjudge-loader.so";

void put_first(const char* variable, const std::string& item) {
  const std::string rest = path_variable(variable);
  ::setenv(variable, (rest.empty() ? item : item + ":" + rest).c_str(), 1);
}

}  // namespace

Substitution::Substitution() {
  namespace fs = std::filesystem;
  const fs::path root = installation_root();
  for (const char* file : {kSubstitute, kLoader}) {
    if (!fs::exists(root / file)) throw CannotRun((root / file).string() + " is missing");
  }
  if (scratch().native().find_first_of(":;") != std::string::npos)
    throw CannotRun("the dynamic loader cannot search " + scratch().string() + "; set TMPDIR");
  // The substitute finds what it links in ../lib, from wherever it was loaded.
  fs::create_directory_symlink(root / "lib", scratch() / "lib");
  fs::create_directory(libraries());
  for (const std::string_view name : substitutes::kSubstitutedLibraries)
    fs::create_symlink(root / kSubstitute, libraries() / name);
  write_file_atomically(log(), "");
}

std::filesystem::path Substitution::libraries() const {
  return scratch() / substitutes::kFolderOfLinks;
}

void Substitution::apply() const {
  put_first("LD_LIBRARY_PATH", libraries());
  put_first("LD_AUDIT", scratch() / kLoader);
  ::setenv(substitutes::kLogVariable, log().c_str(), 1);
  // A job with no GPU often hides all devices, and then means the real ones.
  ::unsetenv("CUDA_VISIBLE_DEVICES");
}

}  // namespace adjudge::cli
