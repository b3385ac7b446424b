#include "device/substitutes/modules/images.hpp"

#include <elf.h>
#include <fatbinary_section.h>
#include <fmt/format.h>
#include <lz4.h>
#include <zstd.h>

#include <cstring>
#include <optional>

#include "device/emulator/host_memory.hpp"
#include "device/substitutes/base/gpu.hpp"
#include "device/substitutes/base/report.hpp"
#include "device/substitutes/loader/names.hpp"

namespace adjudge::substitutes {
namespace {

constexpr uint32_t kFatBinaryMagic = 0xBA55ED50;
constexpr std::string_view kLinkedMagic = "\177adjudge's linked PTX\n";
constexpr uint64_t kMostPtxBytes = INT32_MAX;

struct FatHeader {
  uint32_t magic;
  uint16_t version;
  uint16_t header_bytes;
  uint64_t bytes;  ///< Of the entries that follow.
};

struct FatEntry {
  static constexpr uint16_t kPtx = 1, kMachineCode = 2;
  static constexpr uint64_t kLz4 = 0x2000, kZstd = 0x8000, kForThisTargetAlone = 0x100000;

  uint16_t kind;
  uint16_t version;
  uint32_t header_bytes;
  uint64_t padded_bytes;
  uint32_t compressed_bytes;
  uint32_t options_offset;
  uint32_t isa_version;
  uint32_t target;
  uint32_t name_offset;
  uint32_t name_bytes;
  uint64_t flags;
  uint64_t reserved;
  uint64_t plain_bytes;

  bool is_specific() const { return (flags & kForThisTargetAlone) != 0; }
  std::string target_name() const { return std::to_string(target) + (is_specific() ? "a" : ""); }
  /// The higher the better. 0 if the GPU cannot run it.
  uint32_t rank() const {
    const bool specific = is_specific();
    const auto gpu = static_cast<uint32_t>(architecture());
    return target > gpu || (specific && target != gpu) ? 0 : 2 * target + (specific ? 1 : 0);
  }
};

/// An image's bytes. If it is known only by its start, they are whatever memory follows that.
class Bytes {
 public:
  Bytes(const void* start, std::optional<uint64_t> size)
      : start_(static_cast<const char*>(start)), size_(size) {}

  std::string_view part(uint64_t offset, uint64_t bytes) const {
    const uint64_t size = size_.value_or(uint64_t{1} << 40);
    if (offset > size || bytes > size - offset ||
        !(size_ ||
          emulator::is_mapped_by_the_host(reinterpret_cast<uintptr_t>(start_) + offset, bytes))) {
      throw DamagedImage("it ends before its last part does");
    }
    return {start_ + offset, bytes};
  }
  template <class T>
  T read(uint64_t offset) const {
    T value;
    part(offset, sizeof value).copy(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }
  /// Up to the next 0, or the end.
  std::string_view text(uint64_t offset = 0, uint64_t most = SIZE_MAX) const {
    if (size_) most = std::min(most, *size_ - std::min(offset, *size_));
    return {start_ + offset, ::strnlen(start_ + offset, most)};
  }
  bool starts_with(std::string_view magic) const { return text(0, magic.size()) == magic; }
  bool starts_with(uint32_t magic) const {
    return starts_with({reinterpret_cast<const char*>(&magic), sizeof magic});
  }

 private:
  const char* start_;
  std::optional<uint64_t> size_;
};

Bytes bytes_of(std::string_view view) { return {view.data(), view.size()}; }

std::string unpacked(const FatEntry& entry, const Bytes& payload) {
  if ((entry.flags & (FatEntry::kLz4 | FatEntry::kZstd)) == 0) return std::string(payload.text());
  if (entry.plain_bytes > kMostPtxBytes || entry.compressed_bytes > kMostPtxBytes) {
    throw DamagedImage("it claims more than 2 GiB of PTX");
  }
  const std::string_view from = payload.part(0, entry.compressed_bytes);
  std::string text(entry.plain_bytes, '\0');
  const size_t made =
      (entry.flags & FatEntry::kZstd) != 0
          ? ZSTD_decompress(text.data(), text.size(), from.data(), from.size())
          : LZ4_decompress_safe(from.data(), text.data(), int(from.size()), int(text.size()));
  if (made != text.size()) throw DamagedImage("its PTX cannot be decompressed");
  text.resize(std::strlen(text.c_str()));
  return text;
}

void add_fat_binary(const Bytes& image, Image& into) {
  const auto header = image.read<FatHeader>(0);
  if (header.magic != kFatBinaryMagic) throw DamagedImage("it does not start as a fat binary does");
  const Bytes entries = bytes_of(image.part(header.header_bytes, header.bytes));
  FatEntry best{};
  std::string_view best_payload;
  FatEntry machine_code{};
  int oldest = 0;
  for (uint64_t at = 0; at < header.bytes;) {
    const auto entry = entries.read<FatEntry>(at);
    if (entry.header_bytes < sizeof entry) throw DamagedImage("an entry's header is too short");
    const std::string_view payload = entries.part(at + entry.header_bytes, entry.padded_bytes);
    // The emulator has the device's runtime built in.
    const std::string_view source = entries.part(at + entry.name_offset, entry.name_bytes);
    if (source.find("cuda_device_runtime") != source.npos) return;
    at += entry.header_bytes + entry.padded_bytes;
    if (entry.kind == FatEntry::kMachineCode && int(entry.target) == architecture() &&
        entry.rank() > machine_code.rank()) {
      machine_code = entry;
    }
    if (entry.kind != FatEntry::kPtx) continue;
    if (oldest == 0 || int(entry.target) < oldest) oldest = int(entry.target);
    if (entry.rank() > best.rank()) std::tie(best, best_payload) = std::pair(entry, payload);
  }
  if (best.rank() == 0) {
    into.lack = lack_of_ptx(oldest);
    return;
  }
  into.texts.push_back(unpacked(best, bytes_of(best_payload)));
  if (machine_code.rank() <= best.rank()) return;
  decline("code for sm_" + machine_code.target_name(),
          fmt::format("a GPU would run machine code for sm_{0}, but the emulator has only PTX for "
                      "sm_{1}, which __CUDA_ARCH__ may make differ. Add the nvcc flag "
                      "`-gencode arch=compute_{0},code=compute_{0}`",
                      machine_code.target_name(), best.target_name()));
}

/// What a compiler registers. A linked one has only machine code, but lists its objects' own.
void add_wrapped(const Bytes& image, Image& into) {
  const auto wrapper = image.read<__fatBinC_Wrapper_t>(0);
  if (wrapper.version != FATBINC_LINK_VERSION) return add_fat_binary({wrapper.data, {}}, into);
  const Bytes objects(wrapper.filename_or_fatbins, {});
  for (uint64_t at = 0; const void* object = objects.read<const void*>(at); at += sizeof object) {
    add_fat_binary({object, {}}, into);
  }
}

void add_cubin(const Bytes& image, Image& into) {
  const auto header = image.read<Elf64_Ehdr>(0);
  if (header.e_machine != EM_CUDA) throw DamagedImage("it is an ELF file, but not for a GPU");
  for (uint64_t i = 0; i < header.e_shnum; ++i) {
    const auto section = image.read<Elf64_Shdr>(header.e_shoff + i * sizeof(Elf64_Shdr));
    if (section.sh_type != kSectionOfPtx) continue;
    into.texts.emplace_back(bytes_of(image.part(section.sh_offset, section.sh_size)).text());
    return;
  }
  into.lack =
      "is in a cubin, which has no PTX. Load PTX instead, from `nvcc -ptx` or nvrtcGetPTX, or a "
      "fat binary that holds it";
}

void add_image(const Bytes& image, Image& into) {
  if (image.starts_with(FATBINC_MAGIC)) return add_wrapped(image, into);
  if (image.starts_with(kFatBinaryMagic)) return add_fat_binary(image, into);
  if (image.starts_with(ELFMAG)) return add_cubin(image, into);
  if (image.starts_with(kLinkedMagic)) {
    std::string_view text = image.text(kLinkedMagic.size());
    if (!text.empty()) into.lack = text;
    for (uint64_t at = kLinkedMagic.size(); !(text = image.text(at += text.size() + 1)).empty();) {
      into.texts.emplace_back(text);
    }
    return;
  }
  const std::string_view text = image.text();
  if (text.find(".version") == text.npos) throw DamagedImage("it is neither PTX nor a fat binary");
  into.texts.emplace_back(text);
}

}  // namespace

void Image::add(const void* start) { add_image({start, {}}, *this); }
void Image::add(std::string_view bytes) { add_image(bytes_of(bytes), *this); }

std::string Image::packed() const {
  std::string all = std::string(kLinkedMagic) + lack + '\0';
  for (const std::string& text : texts) all += text + '\0';
  return all + '\0';
}

std::string lack_of_ptx(int target) {
  const std::string rebuild = fmt::format(
      "with the nvcc flag `-gencode arch=compute_{0},code=compute_{0}`, or in CMake with "
      "`set(CMAKE_CUDA_ARCHITECTURES {0})`",
      architecture());
  if (target == 0) return "has no PTX. Rebuild " + rebuild;
  return fmt::format("has PTX only for sm_{} or later, and the emulated GPU is sm_{}. {} {}",
                     target, architecture(),
                     target <= 90 ? "Give `--arch sm_90`, or rebuild" : "Rebuild", rebuild);
}

}  // namespace adjudge::substitutes
