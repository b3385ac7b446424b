// A file is one or more segments: a header, a record and a name for each grid, and then the grids.
// A compressed grid is a run of chunks, each after its length.
#include "core/io/nanovdb/file.hpp"

#include <blosc.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <zlib.h>

#include <algorithm>
#include <list>
#include <mutex>
#include <tuple>

#include "core/io/files.hpp"
#include "core/io/nanovdb/layout.hpp"
#include "core/io/text.hpp"
#include "core/model/error.hpp"

namespace adjudge::nanovdb {
namespace {

namespace fs = std::filesystem;
using View = std::span<const std::byte>;

struct SegmentHeader {
  uint64_t magic;
  uint32_t version;
  uint16_t grids;
  uint16_t codec;
};

struct Record {
  uint64_t grid_size;
  uint64_t packed_size;  ///< Not read: writers disagree on whether it counts the chunks' lengths.
  uint64_t name_key;
  uint64_t voxel_count;
  uint32_t type;
  uint32_t grid_class;
  std::array<double, 6> world_box;
  std::array<int32_t, 6> index_box;
  std::array<double, 3> voxel_size;
  uint32_t name_size;
  std::array<uint32_t, 4> node_counts;
  std::array<uint32_t, 3> tile_counts;
  uint16_t codec;
  uint16_t padding;
  uint32_t version;
};
static_assert(sizeof(SegmentHeader) == 16 && sizeof(Record) == 176);

constexpr uint32_t kOpenVdbMagic = 0x56444220;
constexpr size_t kLargestZipRatio = 1032;
constexpr size_t kBloscChunk = size_t{1} << 30;
constexpr size_t kGridsKept = 4;
constexpr size_t kGridsNamed = 20;

/// A record's data as the file stores them: one grid, or from some writers a batch, end to end.
struct Packed {
  std::string name;
  uint64_t size;
  Codec codec;
  std::vector<View> chunks;
};

/// Takes the next `size` bytes off `rest`.
View take(View& rest, uint64_t size, std::string_view what) {
  if (size > rest.size()) {
    throw InputError(fmt::format("the file is truncated: {} needs {} bytes, but {} are left", what,
                                 size, rest.size()));
  }
  const View taken = rest.first(size);
  rest = rest.subspan(size);
  return taken;
}

template <class T>
T take(View& rest, std::string_view what) {
  return get<T>(take(rest, sizeof(T), what), 0);
}

/// What a BLOSC chunk unpacks to.
size_t blosc_size(View chunk) {
  size_t size = 0;
  if (chunk.size() < BLOSC_MIN_HEADER_LENGTH ||
      blosc_cbuffer_validate(chunk.data(), chunk.size(), &size) != 0 || size == 0) {
    throw InputError("the file is corrupt: a BLOSC chunk has a bad header");
  }
  return size;
}

void take_chunks(View& rest, Packed& grid, const std::string& what) {
  if (grid.codec == Codec::none) return grid.chunks.push_back(take(rest, grid.size, what));
  for (uint64_t unpacked = 0; unpacked < grid.size;) {
    const auto length = take<uint64_t>(rest, what);
    const View chunk = grid.chunks.emplace_back(take(rest, length, what));
    unpacked += grid.codec == Codec::zip ? std::min(grid.size, length * kLargestZipRatio)
                                         : blosc_size(chunk);
    if (unpacked > grid.size || (grid.codec == Codec::zip && unpacked < grid.size)) {
      throw InputError(
          fmt::format("the file is corrupt: {} cannot unpack to its {} bytes", what, grid.size));
    }
  }
}

void take_segment(View& rest, std::vector<Packed>& grids) {
  const auto header = take<SegmentHeader>(rest, "a header");
  if (header.magic != kFileMagic && header.magic != kOldMagic)
    throw InputError("the file is corrupt: what follows its grids is not NanoVDB data");
  check_version(header.version);
  if (header.codec > static_cast<uint16_t>(Codec::blosc))
    throw InputError(
        fmt::format("it uses codec {}, but only none, ZIP and BLOSC exist", header.codec));
  const size_t first = grids.size();
  for (int i = 0; i < header.grids; ++i) {
    const std::string what = fmt::format("the record of grid {}", grids.size());
    const auto record = take<Record>(rest, what);
    const View name = take(rest, record.name_size, what);
    const auto* text = reinterpret_cast<const char*>(name.data());
    grids.push_back({{text, std::find(text, text + name.size(), '\0')},
                     record.grid_size,
                     static_cast<Codec>(header.codec)});
  }
  for (size_t i = first; i < grids.size(); ++i)
    take_chunks(rest, grids[i], fmt::format("grid {}", i));
}

void take_raw_grid(View& rest, std::vector<Packed>& grids) {
  const std::string what = fmt::format("grid {}", grids.size());
  View peek = rest;
  const View headers = take(peek, at::kHeadersEnd, what);
  const auto magic = get<uint64_t>(headers, 0);
  const auto size = get<uint64_t>(headers, at::kGridSize);
  if (magic == kGridMagic || magic == kOldMagic)
    check_version(get<uint32_t>(headers, at::kVersion));
  if ((magic != kGridMagic && magic != kOldMagic) || size < at::kHeadersEnd)
    throw InputError(fmt::format("the file is corrupt: {} has a bad header", what));
  grids.push_back({name_in_header(headers), size, Codec::none, {take(rest, size, what)}});
}

bool is_raw(View file) {
  const uint64_t magic = file.size() < 8 ? 0 : get<uint64_t>(file, 0);
  if (static_cast<uint32_t>(magic) == kOpenVdbMagic)
    throw InputError("it is an OpenVDB file; nanovdb_convert makes a .nvdb file of it");
  if (magic != kOldMagic && magic != kGridMagic && magic != kFileMagic)
    throw InputError("not a NanoVDB file: it does not start with \"NanoVDB\"");
  // Under the old signature, a first grid has its number, 0, where a file has a size.
  return magic == kGridMagic || (magic == kOldMagic && file.size() >= at::kGridCount &&
                                 get<uint32_t>(file, at::kGridIndex) == 0);
}

Bytes unpack(const Packed& grid) {
  if (grid.codec == Codec::none) return {grid.chunks[0].begin(), grid.chunks[0].end()};
  Bytes buffer(grid.size);
  std::byte* to = buffer.data();
  for (const View chunk : grid.chunks) {
    if (grid.codec == Codec::zip) {
      uLongf size = buffer.size();
      const int status = uncompress(reinterpret_cast<Bytef*>(to), &size,
                                    reinterpret_cast<const Bytef*>(chunk.data()), chunk.size());
      if (status != Z_OK || size != buffer.size()) {
        throw InputError(
            fmt::format("the file is corrupt: its ZIP data do not unpack to {} bytes ({})",
                        buffer.size(), status == Z_OK ? "too few" : zError(status)));
      }
    } else {
      const size_t size = blosc_size(chunk);
      if (blosc_decompress_ctx(chunk.data(), to, size, 1) != static_cast<int>(size))
        throw InputError("the file is corrupt: its BLOSC data do not unpack");
      to += size;
    }
  }
  return buffer;
}

void append(Bytes& to, View bytes) { to.insert(to.end(), bytes.begin(), bytes.end()); }

template <class T>
void append_value(Bytes& to, const T& value) {
  to.resize(to.size() + sizeof value);
  put(to, to.size() - sizeof value, value);
}

Bytes pack(View buffer, Codec codec) {
  if (codec == Codec::none) return {buffer.begin(), buffer.end()};
  Bytes packed;
  while (!buffer.empty()) {
    const View part = take(
        buffer, codec == Codec::zip ? buffer.size() : std::min(buffer.size(), kBloscChunk), "");
    Bytes chunk(compressBound(part.size()) + BLOSC_MAX_OVERHEAD);
    uLongf size = chunk.size();
    bool packs = false;
    if (codec == Codec::zip) {
      packs =
          compress2(reinterpret_cast<Bytef*>(chunk.data()), &size,
                    reinterpret_cast<const Bytef*>(part.data()), part.size(), Z_BEST_SPEED) == Z_OK;
    } else {
      const int written =
          blosc_compress_ctx(9, BLOSC_SHUFFLE, sizeof(float), part.size(), part.data(),
                             chunk.data(), size, BLOSC_LZ4_COMPNAME, 0, 1);
      packs = written > 0;
      size = written;
    }
    if (!packs) throw CannotRun("cannot compress a grid");
    append_value<uint64_t>(packed, size);
    append(packed, View(chunk).first(size));
  }
  return packed;
}

/// The hash by which NanoVDB's own reader finds a name.
uint64_t name_key(const std::string& name) {
  uint64_t key = 0;
  for (const char letter : name) key = key * 67 + static_cast<unsigned char>(letter) + (key >> 56);
  return key;
}

Record record_of(View buffer, const std::string& name, size_t packed_size, Codec codec) {
  const auto nodes = get<std::array<uint32_t, 3>>(buffer, at::kNodeCounts);
  return {.grid_size = buffer.size(),
          .packed_size = packed_size,
          .name_key = name_key(name),
          .voxel_count = get<uint64_t>(buffer, at::kVoxelCount),
          .type = get<uint32_t>(buffer, at::kType),
          .grid_class = get<uint32_t>(buffer, at::kClass),
          .world_box = get<std::array<double, 6>>(buffer, at::kWorldBox),
          .index_box = get<std::array<int32_t, 6>>(buffer, nodes_start(buffer, kRootLevel)),
          .voxel_size = get<std::array<double, 3>>(buffer, at::kVoxelSize),
          .name_size = static_cast<uint32_t>(name.size() + 1),
          .node_counts = {nodes[0], nodes[1], nodes[2], 1},
          .tile_counts = get<std::array<uint32_t, 3>>(buffer, at::kTileCounts),
          .codec = static_cast<uint16_t>(codec),
          .version = get<uint32_t>(buffer, at::kVersion)};
}

}  // namespace

Grid parse_file(View file, const Selector& selector, size_t limit) {
  const bool raw = is_raw(file);
  std::vector<Packed> records;
  while (!file.empty()) raw ? take_raw_grid(file, records) : take_segment(file, records);
  const auto* name = std::get_if<std::string>(&selector);
  // A record's name saves unpacking those before it.
  if (name != nullptr) {
    const auto named = std::ranges::find(records, *name, &Packed::name);
    if (named != records.end()) records.erase(records.begin(), named);
  }
  std::vector<std::string> names;
  for (const Packed& record : records) {
    if (record.size > limit) {
      throw InputError(fmt::format("a grid is too large: it takes {} MiB, and the limit is {} MiB",
                                   record.size >> 20, limit >> 20));
    }
    Bytes buffer = unpack(record);
    std::vector<Packed> batch;
    for (View rest = buffer; !rest.empty();) take_raw_grid(rest, batch);
    if (!batch.empty()) batch.front().name = record.name;
    for (const Packed& packed : batch) {
      if (name != nullptr ? packed.name == *name
                          : std::get<int64_t>(selector) == std::ssize(names)) {
        Grid grid = parse_grid(batch.size() == 1 ? std::move(buffer) : unpack(packed));
        verify_checksums(grid.buffer);
        grid.name = packed.name;
        return grid;
      }
      names.push_back(fmt::format("{} {:?}", names.size(), packed.name.substr(0, 80)));
    }
  }
  if (names.empty()) throw InputError("it holds no grid");
  if (names.size() > kGridsNamed) {
    names.resize(kGridsNamed);
    names.emplace_back("and more");
  }
  throw InputError(fmt::format(
      "it has no grid {}; it holds: {}",
      name != nullptr ? fmt::format("{:?}", *name) : std::to_string(std::get<int64_t>(selector)),
      fmt::join(names, ", ")));
}

std::shared_ptr<const Grid> load_grid(const fs::path& path, const Selector& selector) {
  using Key = std::tuple<fs::path, Selector, uintmax_t, fs::file_time_type>;
  static std::mutex mutex;
  static std::list<std::pair<Key, std::shared_ptr<const Grid>>> kept;

  std::error_code left_to_the_read;
  const Key key{path, selector, fs::file_size(path, left_to_the_read),
                fs::last_write_time(path, left_to_the_read)};
  const std::scoped_lock lock(mutex);
  for (const auto& [known, grid] : kept) {
    if (known == key) return grid;
  }
  if (fs::is_other(path, left_to_the_read))
    throw InputError(fmt::format("{}: a grid must be in a regular file", path.string()));
  const std::string content = read_file(path, kMaxGridBytes);
  Grid grid =
      blaming(path, [&] { return parse_file(std::as_bytes(std::span(content)), selector); });
  kept.emplace_front(key, std::make_shared<Grid>(std::move(grid)));
  if (kept.size() > kGridsKept) kept.pop_back();
  return kept.front().second;
}

Bytes file_bytes(const std::vector<Bytes>& buffers, Codec codec) {
  Bytes file;
  Bytes grids;
  append_value(file,
               SegmentHeader{kFileMagic, kWrittenVersion, static_cast<uint16_t>(buffers.size()),
                             static_cast<uint16_t>(codec)});
  for (size_t i = 0; i < buffers.size(); ++i) {
    Bytes buffer = buffers[i];
    put<uint32_t>(buffer, at::kGridIndex, i);
    put<uint32_t>(buffer, at::kGridCount, buffers.size());
    const Bytes packed = pack(buffer, codec);
    const std::string name = name_in_header(buffer);
    append_value(file, record_of(buffer, name, packed.size(), codec));
    append(file, std::as_bytes(std::span(name.c_str(), name.size() + 1)));
    append(grids, packed);
  }
  append(file, grids);
  return file;
}

}  // namespace adjudge::nanovdb
