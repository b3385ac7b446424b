#include "device/runtime/compiler.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "core/io/cache.hpp"
#include "core/io/files.hpp"
#include "core/io/hash.hpp"
#include "core/io/text.hpp"
#include "core/model/error.hpp"
#include "core/process/untimed.hpp"
#include "device/runtime/cache_key.hpp"
#include "device/runtime/nvrtc/job.hpp"
#include "device/runtime/nvrtc/toolkit.hpp"

namespace adjudge::device {
namespace {

namespace fs = std::filesystem;

/// Changes with the layout of an entry and with the options in `job_for`.
constexpr std::string_view kCacheVersion = "2";
/// NVRTC searches the folder of a source's name before `include_dirs`. This one does not exist.
constexpr std::string_view kSourceFolder = "/<source>/";

std::string name_for_nvrtc(const Source& source) {
  return std::string(kSourceFolder) + fs::path(source.name).filename().string();
}

/// A path as NVRTC writes it between the quotes of a .file directive.
std::string escaped(std::string_view path) {
  std::string text;
  for (const char letter : path) {
    if (letter == '"' || letter == '\\') text += '\\';
    const auto code = static_cast<uint8_t>(letter);
    text += code >= ' ' && code <= '~' ? std::string(1, letter) : fmt::format("\\{:03o}", code);
  }
  return text;
}

/// Each ends in a slash.
std::vector<std::string> searched_folders(const Source& source) {
  std::vector<std::string> folders;
  for (const auto* list : {&source.include_dirs, &find_toolkit().include_dirs}) {
    for (const fs::path& folder : *list) folders.push_back(folder / "");
  }
  return folders;
}

NvrtcJob job_for(const Source& source, const Dependencies& dependencies) {
  NvrtcJob job{name_for_nvrtc(source), source.text, source.options, source.entries};
  for (const auto& [name, text] : dependencies.mended_headers) {
    job.header_names.push_back(name);
    job.header_texts.push_back(text);
  }
  const auto sets_standard = [](const std::string& option) {
    return option.starts_with("-std") || option.starts_with("--std");
  };
  if (std::ranges::none_of(source.options, sets_standard)) job.options.emplace_back("--std=c++17");
  // Only sm_90a has wgmma and the tensor maps that a kernel makes.
  job.options.push_back(fmt::format("--gpu-architecture=compute_{}{}", source.architecture,
                                    source.architecture == 90 ? "a" : ""));
  job.options.emplace_back("--generate-line-info");
  // Without this, NVRTC takes a generic lambda in device code for host code, which nvcc does not.
  constexpr std::string_view kAllOnDevice = "--device-as-default-execution-space";
  if (std::ranges::count(source.options, kAllOnDevice) == 0) job.options.emplace_back(kAllOnDevice);
  job.options.emplace_back("--no-cache");  // NVRTC's own cache would start the GPU driver.
  for (const std::string& folder : searched_folders(source)) job.options.push_back("-I" + folder);
  return job;
}

/// Passes the text after the opening quote of each .file directive through `change`.
template <class Change>
std::string with_file_paths(std::string_view ptx, const Change& change) {
  std::string result;
  result.reserve(ptx.size() + 1024);
  for (size_t at = ptx.find("\n\t.file"); at != std::string::npos; at = ptx.find("\n\t.file")) {
    const size_t begin = ptx.find('"', at) + 1;
    const size_t end = std::min(ptx.find('\n', begin), ptx.size());
    result += ptx.substr(0, begin);
    result += change(std::string(ptx.substr(begin, end - begin)));
    ptx.remove_prefix(end);
  }
  return result += ptx;
}

// A cache entry serves any copy of its headers, so it calls the Nth folder <N>.

std::string without_folders(std::string_view ptx, const std::vector<std::string>& folders) {
  return with_file_paths(ptx, [&](const std::string& path) {
    std::string shortest = path;
    size_t matched = 0;
    for (size_t i = 0; i < folders.size(); ++i) {
      const std::string folder = escaped(folders[i]);
      if (folder.size() <= matched || !path.starts_with(folder)) continue;
      matched = folder.size();
      shortest = fmt::format("<{}>{}", i, path.substr(matched));
    }
    return shortest;
  });
}

Compiled with_folders(Compiled compiled, const Source& source) {
  const std::vector<std::string> folders = searched_folders(source);
  compiled.ptx = with_file_paths(compiled.ptx, [&](const std::string& path) {
    for (size_t i = 0; i < folders.size(); ++i) {
      const std::string mark = fmt::format("<{}>", i);
      if (path.starts_with(mark)) return escaped(folders[i]) + path.substr(mark.size());
    }
    return replace_all(path, escaped(name_for_nvrtc(source)), escaped(source.name));
  });
  return compiled;
}

/// Whether a folder is in a string of the program, as __FILE__ and assert put it.
bool spells_a_folder(std::string_view ptx, const std::vector<std::string>& folders) {
  return std::ranges::any_of(folders, [&](const std::string& folder) {
    const std::vector<uint8_t> codes(folder.begin(), folder.end());
    return ptx.find(fmt::to_string(fmt::join(codes, ", "))) != std::string_view::npos;
  });
}

fs::path entry_path(const std::string& key) { return cache_folder() / "ptx" / key; }

/// An entry is a checksum of its key and the rest, then the packed PTX and entry names.
std::optional<Compiled> load_entry(const std::string& key) {
  try {
    const std::string content = read_file(entry_path(key));
    const std::string body = content.substr(std::min(key.size(), content.size()));
    if (!content.starts_with(hash_of(key + body))) return std::nullopt;
    touch_cache_entry(entry_path(key));
    std::vector<std::string> parts = unpack(body);
    return Compiled{std::move(parts.at(0)), {parts.begin() + 1, parts.end()}};
  } catch (const InputError&) {
    return std::nullopt;
  }
}

bool store_entry(const std::string& key, const Compiled& compiled) {
  const std::string body = pack({compiled.ptx}) + pack(compiled.entries);
  try {
    write_file_atomically(entry_path(key), hash_of(key + body) + body);
    note_cache_growth(body.size());
    return true;
  } catch (const CannotRun&) {
    return false;
  }
}

/// Threads that want the same PTX wait for the first of them.
std::mutex& mutex_for(const std::string& key) {
  static std::mutex guard;
  static std::map<std::string, std::mutex> mutexes;
  const std::lock_guard lock(guard);
  return mutexes[key];
}

Compiled compile_anew(const Source& source, const Dependencies& dependencies) {
  const Untimed compiling;
  NvrtcResult result = run_nvrtc(job_for(source, dependencies));
  if (result.compiled) {
    return {without_folders(result.text, searched_folders(source)), std::move(result.entries)};
  }
  std::string log = replace_all(result.text, name_for_nvrtc(source), source.name);
  log.erase(log.find_last_not_of(" \n") + 1);
  throw InputError(fmt::format("{} does not compile:\n{}", source.name, log));
}

Compiled compile_or_load(const Source& source) {
  const std::string identity = std::string(kCacheVersion) + find_toolkit().identity;
  const Dependencies dependencies = dependencies_of(source, identity);
  const std::optional<std::string>& key = dependencies.key;
  if (!key) return compile_anew(source, dependencies);
  const std::vector<std::string> folders = searched_folders(source);
  const std::string local_key = hash_of(*key + pack(folders));

  const std::lock_guard lock(mutex_for(*key));
  for (const std::string& each : {*key, local_key}) {
    if (std::optional<Compiled> cached = load_entry(each)) return *std::move(cached);
  }
  Compiled compiled = compile_anew(source, dependencies);
  // A header that was saved during the compile would put the new PTX under the old key.
  if (dependencies_of(source, identity).key == key) {
    store_entry(spells_a_folder(compiled.ptx, folders) ? local_key : *key, compiled);
  }
  return compiled;
}

}  // namespace

Compiled compile(const Source& source) {
  if (source.text.find('\0') != std::string::npos) {
    throw InputError(source.name + " has zero bytes: CUDA source must be UTF-8 text");
  }
  Source complete = source;
  complete.text = as_plain_text(source.text);
  complete.include_dirs.push_back(installation_root() / "share/adjudge/include");
  for (fs::path& folder : complete.include_dirs)
    folder = fs::absolute(folder.empty() ? "." : folder);
  return with_folders(compile_or_load(complete), complete);
}

fs::path toolkit_program(const std::string& name) {
  // NVRTC is in lib64/ or in targets/MACHINE/lib/.
  fs::path root = find_toolkit().nvrtc.parent_path();
  for (int up = 0; up < 3; ++up) {
    root = root.parent_path();
    if (fs::exists(root / "bin" / name)) return root / "bin" / name;
  }
  return name;
}

std::string compiler_version() { return "NVRTC " + nvrtc_version(); }

}  // namespace adjudge::device
