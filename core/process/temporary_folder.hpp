// A private folder that is removed with all it holds.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <system_error>

namespace adjudge {

class TemporaryFolder {
 public:
  TemporaryFolder() {
    std::string name =
        std::filesystem::absolute(std::filesystem::temp_directory_path()) / "adjudge-XXXXXX";
    if (::mkdtemp(name.data()) == nullptr)
      throw std::system_error(errno, std::generic_category(), name);
    path_ = name;
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace adjudge
