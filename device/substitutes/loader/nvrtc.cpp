// For LD_AUDIT. Many programs ask NVRTC for a cubin, which the emulator cannot run. This stands
// between them, and gives the cubin one more section, with the PTX from which it was made.
#include <link.h>

#include "device/substitutes/loader/names.hpp"

namespace {

using adjudge::substitutes::kSectionOfPtx;
using adjudge::substitutes::starts;

/// One of NVRTC's results. Each function gives 0 for success.
struct Output {
  int (*size)(void* program, size_t* bytes);
  int (*get)(void* program, char* to);
};

const link_map* nvrtc = nullptr;
Output cubin, ptx;

/// Every NVRTC exports these.
template <class Function>
void find(std::string_view name, Function*& function) {
  const Elf64_Sym* symbol = nullptr;
  const char* names = nullptr;
  // NOLINTBEGIN(performance-no-int-to-ptr, clang-analyzer-core.NullDereference)
  for (const Elf64_Dyn* entry = nvrtc->l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_SYMTAB) symbol = reinterpret_cast<Elf64_Sym*>(entry->d_un.d_ptr);
    if (entry->d_tag == DT_STRTAB) names = reinterpret_cast<char*>(entry->d_un.d_ptr);
  }
  while (!starts(names + symbol->st_name, name, '\0')) ++symbol;
  function = reinterpret_cast<Function*>(nvrtc->l_addr + symbol->st_value);
  // NOLINTEND(performance-no-int-to-ptr, clang-analyzer-core.NullDereference)
}

/// The cubin is followed by the PTX, and then by a longer table of sections.
struct Layout {
  explicit Layout(void* program) {
    if (cubin.size(program, &cubin_bytes) == 0 && cubin_bytes != 0) ptx.size(program, &ptx_bytes);
  }
  bool has_both() const { return ptx_bytes > 1; }
  size_t table() const { return (cubin_bytes + ptx_bytes + 7) / 8 * 8; }
  /// The old table's size is not known before the cubin is fetched, but is less than the cubin's.
  size_t bytes() const { return table() + cubin_bytes + sizeof(Elf64_Shdr); }

  size_t cubin_bytes = 0;
  size_t ptx_bytes = 0;
};

void copy(void* to, const void* from, size_t bytes) {
  for (size_t i = 0; i < bytes; ++i) static_cast<char*>(to)[i] = static_cast<const char*>(from)[i];
}

int get_cubin_size(void* program, size_t* bytes) {
  const int error = cubin.size(program, bytes);
  if (const Layout layout(program); error == 0 && layout.has_both()) *bytes = layout.bytes();
  return error;
}

int get_cubin(void* program, char* to) {
  const int error = cubin.get(program, to);
  const Layout layout(program);
  if (error != 0 || !layout.has_both()) return error;
  for (size_t i = layout.cubin_bytes; i < layout.bytes(); ++i) to[i] = 0;
  Elf64_Ehdr header;
  copy(&header, to, sizeof header);
  const size_t old_table_bytes = header.e_shnum * sizeof(Elf64_Shdr);
  const Elf64_Shdr section{
      .sh_type = kSectionOfPtx, .sh_offset = layout.cubin_bytes, .sh_size = layout.ptx_bytes};
  copy(to + layout.table(), to + header.e_shoff, old_table_bytes);
  copy(to + layout.table() + old_table_bytes, &section, sizeof section);
  header.e_shoff = layout.table();
  ++header.e_shnum;
  copy(to, &header, sizeof header);
  return ptx.get(program, to + layout.cubin_bytes);
}

// NOLINTNEXTLINE(performance-no-int-to-ptr): a cookie starts as the address of its library's map.
bool is_nvrtc(const uintptr_t* cookie) { return reinterpret_cast<link_map*>(*cookie) == nvrtc; }

}  // namespace

extern "C" unsigned la_objopen(link_map* library, Lmid_t /*space*/, uintptr_t* /*cookie*/) {
  using namespace std::string_view_literals;
  for (const char* at = library->l_name; *at != '\0' && nvrtc == nullptr; ++at) {
    if (starts(at, "/libnvrtc.s"sv, 'o')) nvrtc = library;
  }
  return library == nvrtc ? LA_FLG_BINDTO : LA_FLG_BINDFROM;
}

extern "C" unsigned la_objclose(uintptr_t* cookie) {
  if (is_nvrtc(cookie)) nvrtc = nullptr;
  return 0;
}

extern "C" uintptr_t la_symbind64(Elf64_Sym* symbol, unsigned /*index*/, uintptr_t* /*user*/,
                                  uintptr_t* owner, unsigned* /*flags*/, const char* name) {
  using namespace std::string_view_literals;
  const bool is_size = starts(name, "nvrtcGetCUBINSize"sv, '\0');
  if (!is_nvrtc(owner) || !(is_size || starts(name, "nvrtcGetCUBIN"sv, '\0'))) {
    return symbol->st_value;
  }
  find("nvrtcGetCUBINSize"sv, cubin.size);
  find("nvrtcGetCUBIN"sv, cubin.get);
  find("nvrtcGetPTXSize"sv, ptx.size);
  find("nvrtcGetPTX"sv, ptx.get);
  return is_size ? reinterpret_cast<uintptr_t>(get_cubin_size)
                 : reinterpret_cast<uintptr_t>(get_cubin);
}
