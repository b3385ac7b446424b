// A grid may carry two CRC-32s: one of its head, and one of the rest.
#include <zlib.h>

#include "core/io/nanovdb/layout.hpp"
#include "core/model/error.hpp"

namespace adjudge::nanovdb {
namespace {

/// Up to this version the head takes in the root, and the rest is summed node by node.
constexpr uint32_t kLastByNodes = kMajorVersion << 21 | 6 << 10;
constexpr size_t kChecksumBlock = 4096;

uint32_t crc_of(std::span<const std::byte> bytes) {
  return crc32_z(0, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

uint32_t head_checksum(std::span<const std::byte> buffer, const Layout& layout, bool by_nodes) {
  const size_t root = nodes_start(buffer, kRootLevel);
  const size_t root_end = root + layout.root_size +
                          get<uint32_t>(buffer, root + at::kRootEntryCount) * layout.entry_size;
  return crc_of(buffer.first(by_nodes ? root_end : at::kHeadersEnd).subspan(at::kVersion));
}

uint32_t tail_checksum(std::span<const std::byte> buffer, const Layout& layout, bool by_nodes) {
  std::vector<uint32_t> parts;
  if (by_nodes) {
    for (int level = kRootLevel - 1; level >= 0; --level) {
      const size_t size = layout.node_size(level);
      for (size_t node = 0; node < get<uint32_t>(buffer, at::kNodeCounts + 4 * level); ++node)
        parts.push_back(crc_of(buffer.subspan(nodes_start(buffer, level) + node * size, size)));
    }
  } else {
    // The last block takes in what is left over.
    for (auto rest = buffer.subspan(at::kHeadersEnd); rest.size() >= kChecksumBlock;
         rest = rest.subspan(kChecksumBlock))
      parts.push_back(crc_of(rest.size() < 2 * kChecksumBlock ? rest : rest.first(kChecksumBlock)));
  }
  return crc_of(std::as_bytes(std::span(parts)));
}

}  // namespace

void verify_checksums(std::span<const std::byte> buffer) {
  constexpr uint32_t kAbsent = UINT32_MAX;
  const Layout& layout = layout_of(get<uint32_t>(buffer, at::kType));
  const auto version = get<uint32_t>(buffer, at::kVersion);
  const auto [head, tail] = get<std::array<uint32_t, 2>>(buffer, at::kChecksum);
  const bool by_nodes = version <= kLastByNodes;
  // Older writers joined grids into a batch by rewriting their headers, and kept the old sums.
  const bool stale_head = version < kLastByNodes && get<uint32_t>(buffer, at::kGridCount) > 1;
  if ((head != kAbsent && !stale_head && head != head_checksum(buffer, layout, by_nodes)) ||
      (tail != kAbsent && tail != tail_checksum(buffer, layout, by_nodes))) {
    throw InputError(
        "the grid's checksum is wrong: the file is corrupt, or its writer changed the grid and did "
        "not update the checksum");
  }
}

}  // namespace adjudge::nanovdb
