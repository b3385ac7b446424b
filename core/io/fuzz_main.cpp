// Feeds damaged .nvdb and .npy files to their readers, under sanitizers. A reader may refuse a file
// with InputError. Anything else is a fault, and so is an accepted grid in which NanoVDB's own
// header finds other voxels than the reader listed.
//
//     core_fuzz [SEED [COUNT [FIRST]]]
#include <fmt/format.h>
#include <sanitizer/common_interface_defs.h>

#include <random>

#include "core/io/nanovdb/file.hpp"
#include "core/io/nanovdb/layout.hpp"
#include "core/io/nanovdb/samples_test.hpp"
#include "core/io/npy.hpp"
#include "core/model/error.hpp"

#define PNANOVDB_C
#include <nanovdb/PNanoVDB.h>

namespace adjudge {
namespace {

using namespace nanovdb;

class Mutator {
 public:
  explicit Mutator(std::seed_seq& seed) : engine_(seed) {}

  size_t below(size_t limit) { return engine_() % limit; }
  template <class List>
  const auto& pick(const List& list) {
    return list[below(std::size(list))];
  }

  /// Changes the field at `offset`, as sizes, counts and offsets go wrong.
  void damage(Bytes& bytes, size_t offset) {
    if (offset + 8 > bytes.size()) return;
    const auto old = get<uint64_t>(bytes, offset);
    const uint64_t power = uint64_t{1} << below(64);
    const uint64_t step = pick(std::array<uint64_t, 6>{1, 8, 32, 96, 2144, 33856});
    const uint64_t fresh = pick(std::array<uint64_t, 10>{0, power, power - 1, -power, old ^ power,
                                                         old + step, old - step, old + bytes.size(),
                                                         bytes.size() - step, engine_()});
    std::memcpy(&bytes[offset], &fresh, pick(std::array{1, 4, 8, 8}));
  }

  void resize(Bytes& bytes) {
    bytes.resize(below(2) == 0 ? below(bytes.size() + 1) : bytes.size() + below(900));
  }

 private:
  std::mt19937_64 engine_;
};

/// Where a buffer's structure is: the headers, and the words of its nodes that are not filling.
std::vector<size_t> fields_of(const Bytes& buffer) {
  std::vector<size_t> fields{0, at::kVersion, at::kGridSize, at::kType, at::kMapF32, at::kMapF64};
  for (size_t offset = at::kTree; offset < nodes_start(buffer, 2); offset += 4)
    fields.push_back(offset);
  for (size_t offset = nodes_start(buffer, 2); offset < buffer.size(); offset += 8) {
    // The tables' patterns all repeat within 96 bytes.
    const auto word = get<uint64_t>(buffer, offset);
    if (word != 0 && word != get<uint64_t>(buffer, offset - 96)) fields.push_back(offset);
  }
  return fields;
}

void require(bool holds, const char* what) {
  if (!holds) throw std::logic_error(what);
}

/// Walks an accepted grid as a kernel would.
void walk(Grid grid, Mutator& mutator) {
  const pnanovdb_buf_t buffer =
      pnanovdb_make_buf(reinterpret_cast<uint32_t*>(grid.buffer.data()), 0);
  const auto type = pnanovdb_grid_get_grid_type(buffer, {});
  const auto root = pnanovdb_tree_get_root(buffer, pnanovdb_grid_get_tree(buffer, {}));
  const Voxels& voxels = grid.voxels;
  const auto holds = [&](const Coord& voxel, const Tensor& values, int64_t row) {
    const pnanovdb_coord_t ijk{voxel[0], voxel[1], voxel[2]};
    const pnanovdb_address_t address = pnanovdb_root_get_value_address(type, buffer, root, &ijk);
    if (voxels.kind == Kind::value) {
      const size_t size = voxels.background.storage().size();
      return std::memcmp(grid.buffer.data() + address.byte_offset, &values.storage()[row * size],
                         size) == 0;
    }
    const auto index = indexes_whole_leaves(voxels.kind) ? pnanovdb_leaf_index_get_value_index
                                                         : pnanovdb_leaf_onindex_get_value_index;
    return index(buffer, address, &ijk) == grid.indices[row] + uint64_t{1};
  };
  for (int64_t row = 0; row < std::ssize(voxels.ijk);
       row += 1 + mutator.below(1 + voxels.ijk.size() / 64))
    require(holds(voxels.ijk[row], voxels.values, row), "a listed voxel differs");
  for (int64_t row = 0; row < std::ssize(voxels.tiles);
       row += 1 + mutator.below(1 + voxels.tiles.size() / 64))
    require(holds(voxels.tiles[row].origin, voxels.tile_values, row), "a listed tile differs");
}

class Corpus {
 public:
  Corpus() {
    for (const Voxels& voxels : sample_of_each_type()) {
      buffers_.push_back(build_grid(voxels, {.name = "grid"}).buffer);
      fields_.push_back(fields_of(buffers_.back()));
    }
    const Bytes empty = build_grid({.background = Tensor::zeros(DType::f32, {1})}).buffer;
    for (const Codec codec : {Codec::none, Codec::zip, Codec::blosc}) {
      files_.push_back(file_bytes({buffers_.back(), empty}, codec));
      files_.push_back(file_bytes({empty, empty}, codec));
    }
    files_.push_back(empty);
    for (const DType dtype :
         {DType::u8, DType::i16, DType::i64, DType::f16, DType::f32, DType::cf64}) {
      for (const Shape& shape : {Shape{}, Shape{0}, Shape{5}, Shape{2, 3, 4}})
        arrays_.push_back(npy_bytes(Tensor::zeros(dtype, shape)));
    }
  }

  void try_buffer(Mutator& mutator) const {
    const size_t which = mutator.below(buffers_.size());
    Bytes buffer = buffers_[which];
    for (size_t edits = 1 + mutator.below(3); edits > 0; --edits)
      mutator.damage(buffer, mutator.pick(fields_[which]));
    if (mutator.below(16) == 0) {
      mutator.resize(buffer);
      if (buffer.size() > at::kName) put<uint64_t>(buffer, at::kGridSize, buffer.size());
    }
    // A copy has no spare capacity, which would hide an overrun.
    walk(parse_grid(Bytes(buffer)), mutator);
  }

  void try_file(Mutator& mutator) const {
    // The header, both records' sizes, and the first chunk's length and own header.
    static constexpr std::array<size_t, 16> kFields{0,   8,   12,  14,  16,  24,  32,  152,
                                                    193, 197, 329, 333, 370, 374, 382, 390};
    Bytes file = mutator.pick(files_);
    for (size_t edits = 1 + mutator.below(2); edits > 0; --edits)
      mutator.damage(file,
                     mutator.below(3) == 0 ? mutator.below(file.size()) : mutator.pick(kFields));
    if (mutator.below(8) == 0) mutator.resize(file);
    walk(parse_file(Bytes(file), static_cast<int64_t>(mutator.below(2)), size_t{1} << 24), mutator);
  }

  void try_array(Mutator& mutator) const {
    static constexpr std::array kTokens{"(",
                                        ")",
                                        ",",
                                        "'",
                                        "{",
                                        "}",
                                        ":",
                                        "-1",
                                        "0",
                                        "1099511627776",
                                        "99999999999999999999",
                                        "True",
                                        ">",
                                        "|b1",
                                        "<u8",
                                        "O",
                                        "[('a', '<f4')]",
                                        "1,1,1,1,1,1,1,1,1,1,1,1,",
                                        "2L",
                                        "\n"};
    std::string text = mutator.pick(arrays_);
    for (size_t edits = mutator.below(3); edits > 0; --edits) {
      const size_t end = text.find('\n', 10);
      const std::string token = mutator.pick(kTokens);
      // The padding gives way, so that the header keeps its length.
      std::string header = text.substr(10, end - 10);
      header
          .replace(mutator.below(std::min<size_t>(header.size(), 70) + 1), mutator.below(4), token)
          .resize(end - 10, ' ');
      text.replace(10, end - 10, header);
    }
    if (const size_t order = text.find("False");
        order != std::string::npos && mutator.below(2) == 0)
      text.replace(order, 5, "True ");
    const auto view = std::as_bytes(std::span(text));
    Bytes bytes(view.begin(), view.end());
    if (mutator.below(4) == 0) mutator.damage(bytes, mutator.below(16));
    if (mutator.below(8) == 0) mutator.resize(bytes);
    const Bytes exact = bytes;
    const Tensor tensor = parse_npy({reinterpret_cast<const char*>(exact.data()), exact.size()});
    require(std::ssize(tensor.scalars()) <= std::ssize(exact), "an array is larger than its file");
  }

 private:
  std::vector<Bytes> buffers_;
  std::vector<std::vector<size_t>> fields_;
  std::vector<Bytes> files_;
  std::vector<std::string> arrays_;
};

uint64_t seed = 1;
uint64_t trial = 0;

void say_how_to_repeat() { fmt::print(stderr, "repeat with: core_fuzz {} 1 {}\n", seed, trial); }

int fuzz(uint64_t count) {
  static constexpr std::array kTargets{std::pair{"grid buffers", &Corpus::try_buffer},
                                       std::pair{".nvdb files", &Corpus::try_file},
                                       std::pair{".npy files", &Corpus::try_array}};
  const Corpus corpus;
  std::array<uint64_t, kTargets.size()> accepted{};
  for (const uint64_t end = trial + count; trial < end; ++trial) {
    for (size_t target = 0; target < kTargets.size(); ++target) {
      std::seed_seq sequence{seed, trial, target};
      Mutator mutator(sequence);
      try {
        (corpus.*kTargets[target].second)(mutator);
        ++accepted[target];
      } catch (const InputError&) {
        continue;  // A refusal is the usual outcome.
      }
    }
  }
  bool both_outcomes = true;
  for (size_t target = 0; target < kTargets.size(); ++target) {
    fmt::print("{}: {} accepted, {} refused\n", kTargets[target].first, accepted[target],
               count - accepted[target]);
    both_outcomes = both_outcomes && accepted[target] > 0 && accepted[target] < count;
  }
  // A long run that sees only one outcome is not reaching the readers.
  return both_outcomes || count < 100 ? 0 : 1;
}

}  // namespace
}  // namespace adjudge

int main(int count, char** arguments) {
  __sanitizer_set_death_callback(adjudge::say_how_to_repeat);
  try {
    if (count > 1) adjudge::seed = std::stoull(arguments[1]);
    if (count > 3) adjudge::trial = std::stoull(arguments[3]);
    return adjudge::fuzz(count > 2 ? std::stoull(arguments[2]) : 1000);
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    std::fputs("\n", stderr);
  }
  adjudge::say_how_to_repeat();
  return 1;
}
