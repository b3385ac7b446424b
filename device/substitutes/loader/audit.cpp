// For LD_AUDIT. A program's own RPATH comes before LD_LIBRARY_PATH, and Python loads libraries by
// their paths, so this turns away every copy of NVIDIA's libraries but ours.
//
// It is loaded into each process that the program starts, so it links nothing, not even libc.
#include <link.h>

#include "device/substitutes/loader/names.hpp"

extern "C" unsigned la_version(unsigned version) { return version; }

extern "C" char* la_objsearch(const char* path, uintptr_t* /*cookie*/, unsigned stage) {
  using namespace adjudge::substitutes;
  const char* folder = path;
  const char* file = path;
  for (const char* at = path; *at != '\0'; ++at) {
    if (*at != '/') continue;
    folder = file;
    file = at + 1;
  }
  for (const std::string_view library : kSubstitutedLibraries) {
    // A path may name the file behind the link, such as libcudart.so.13.0.96.
    const bool by_path = stage == LA_SER_ORIG && file != path;
    if (!starts(file, library, '\0') && !(by_path && starts(file, library, '.'))) continue;
    if (by_path) return const_cast<char*>(library.data());
    if (stage != LA_SER_ORIG && !starts(folder, kFolderOfLinks, '/')) return nullptr;
  }
  return const_cast<char*>(path);
}
