// Launches the volume kernels.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "core/ops/volume/options.hpp"
#include "device/kernels/volume/arguments.hpp"
#include "device/launch/cuda_implementation.hpp"
#include "device/launch/output_layout.hpp"

namespace adjudge::device::volume {
namespace {

namespace arguments = kernels::volume;
using namespace adjudge::volume;

constexpr int kBlock = 256;

Kernel kernel(std::string_view name, std::string_view specialisation) {
  return {"volume/entries.cuh", fmt::format("volume::{}<{}>", name, specialisation)};
}

std::string spelled(ValueType type) {
  return fmt::format("{}, {}", cuda_type_name(type.dtype), type.channels);
}

std::shared_ptr<const nanovdb::Grid> grid_of(const Case& c) {
  if (auto grid = file_grid(c)) return grid;
  return std::make_shared<nanovdb::Grid>(nanovdb::build_grid(
      listed_voxels(c), {.transform = listed_transform(c), .first_index = first_index(c)}));
}

/// One case on the device. The kernels' arguments have the same layout for every value type.
class Call {
 public:
  Call(const Case& c, Staging& staging)
      : case_(c),
        options_(options_of(c)),
        staging_(staging),
        grid_(grid_of(c)),
        address_(upload(grid_->buffer, "grid")),
        count_(c.input(options_.items()).extent(0)),
        shape_(staging.shape_for(count_, kBlock)) {}

  Outputs run() {
    const bool forward = case_.direction() == Direction::forward;
    if (options_.samples()) {
      options_.reads_array() ? sample(indexed_array()) : sample(grid());
    } else if (options_.transforms()) {
      transform();
    } else if (options_.job == Job::store) {
      forward ? store() : store_adjoint();
    } else if (forward && options_.job == Job::lookup) {
      look_up(options_.type, "at", "out");
    } else if (forward) {
      staging_.launch(kernel("lookup_indices", "int"), shape_, grid(),
                      staging_.input("at").rows<const int>(), count_,
                      windowed(staging_.output("out")).pointer<int>());
    }
    Outputs outputs = staging_.finish();
    if (outputs.findings.empty()) check_grid(outputs.findings);
    outputs.deterministic = forward || !(options_.reads_array() || options_.job == Job::store);
    if (!forward && options_.reads_array() && case_.launch.windows.empty())
      outputs.profile.summation_depth = scatter_depth();
    return outputs;
  }

 private:
  /// The most additions that a share passes through on its way to `values` or `background`.
  int scatter_depth() const {
    // Three for the Jacobian's seeds, seven for the corners, and two gathers of five rounds.
    constexpr int kInWarp = 3 + 7 + 2 * 5;
    // The background takes an atomic from each warp, and a row at most one from each sample in the
    // eight cells around its voxel.
    const int64_t block = shape_.block.x;
    const int64_t warps = (count_ + block - 1) / block * ((block + 31) / 32);
    const Tensor& uvw = case_.input("uvw");
    std::map<std::array<double, 3>, int64_t> cells;
    int64_t fullest = 0;
    for (int64_t i = 0; i < uvw.count(); i += 3) {
      const std::array cell{std::floor(uvw.at(i)), std::floor(uvw.at(i + 1)),
                            std::floor(uvw.at(i + 2))};
      if (std::isfinite(cell[0] + cell[1] + cell[2])) fullest = std::max(fullest, ++cells[cell]);
    }
    return kInWarp + static_cast<int>(std::max(warps, std::min(8 * fullest, count_)));
  }

  Address upload(std::span<const std::byte> bytes, const std::string& label) {
    const Address address = staging_.session().allocate(bytes.size(), label);
    staging_.session().write(address, bytes);
    return address;
  }

  arguments::Grid grid() const { return {std::bit_cast<unsigned*>(address_)}; }

  Buffer windowed(const Buffer& result) { return in_windows(staging_, result); }

  template <class T>
  static kernels::Rows<T> one_row(const Buffer& vector) {
    return {vector.pointer<T>(), 0, vector.strides.at(0), vector.is_packed()};
  }

  template <class T>
  static arguments::Jacobians<T> jacobians(const Buffer& buffer) {
    return {buffer.pointer<T>(), buffer.strides.at(0), buffer.strides.at(1), buffer.strides.at(2)};
  }

  /// Null where the grid's own order is that of `values`, as it is with a file.
  const int* rows_by_index() {
    if (case_.params.has("file")) return nullptr;
    const int64_t first = first_index(case_);
    std::vector<int> rows(grid_->index_count - first, -1);
    for (size_t row = 0; row < grid_->indices.size(); ++row)
      rows[grid_->indices[row] - first] = static_cast<int>(first + row);
    if (rows.size() == grid_->indices.size() && std::ranges::is_sorted(rows)) return nullptr;
    // No voxel has an index below the first, so the table need not start at 0.
    return std::bit_cast<const int*>(upload(std::as_bytes(std::span(rows)), "rows") -
                                     first * sizeof(int));
  }

  arguments::IndexedArray<void> indexed_array() {
    return {grid(), rows_by_index(), staging_.input("values").rows<const void>(),
            one_row<const void>(staging_.input("background"))};
  }

  template <class Source>
  void sample(const Source& source) {
    const arguments::Samples samples{staging_.input("uvw").rows<const float>(), count_};
    const std::string field =
        fmt::format("volume::{}Field<{}>, {}", options_.reads_array() ? "Indexed" : "Value",
                    spelled(options_.type), options_.linear);
    if (case_.direction() == Direction::forward) {
      staging_.launch(kernel("forward", field), shape_, source, samples,
                      windowed(output_like(staging_, "out", "uvw")).rows<void>(),
                      options_.has_jacobian()
                          ? jacobians<void>(windowed(output_like(staging_, "grad", "uvw")))
                          : arguments::Jacobians<void>{});
      return;
    }
    arguments::Gradients<void> gradients{.seeds = staging_.seed("out").rows<const void>(),
                                         .uvw = windowed(staging_.gradient("uvw")).rows<float>()};
    if (case_.seed("grad") != nullptr)
      gradients.jacobian_seeds = jacobians<const void>(staging_.seed("grad"));
    const bool scatters = options_.reads_array() && !is_integer(options_.type.dtype);
    if (scatters) {
      gradients.values = staging_.gradient("values").rows<void>();
      gradients.background = one_row<void>(staging_.gradient("background"));
    }
    // Otherwise the adjoint adds nothing to anything.
    if (scatters || options_.linear)
      staging_.launch(kernel("adjoint", field), shape_, source, samples, gradients);
  }

  void transform() {
    const std::string specialisation =
        fmt::format("{}, {}", cuda_type_name(options_.type.dtype), options_.inverts());
    if (case_.direction() == Direction::forward) {
      staging_.launch(kernel("transform_forward", specialisation), shape_, grid(),
                      staging_.input("points").rows<const void>(), count_,
                      windowed(output_like(staging_, "out", "points")).rows<void>(),
                      options_.translates());
    } else if (case_.wants_gradient("points")) {
      staging_.launch(kernel("transform_adjoint", specialisation), shape_, grid(),
                      staging_.seed("out").rows<const void>(), count_,
                      windowed(staging_.gradient("points")).rows<void>());
    }
  }

  void look_up(ValueType type, const char* input, const char* output) {
    const Buffer voxels = staging_.input(input);
    staging_.launch(kernel("lookup_values", spelled(type)),
                    staging_.shape_for(voxels.shape[0], kBlock), grid(), voxels.rows<const int>(),
                    voxels.shape[0], windowed(output_like(staging_, output, input)).rows<void>());
  }

  void store() {
    staging_.launch(kernel("store_values", spelled(options_.type)), shape_, grid(),
                    staging_.input("at").rows<const int>(), count_,
                    staging_.input("new_values").rows<const void>());
    const ValueType held = held_type(case_).value_or(options_.type);
    look_up(held, read_back_input(case_), "out");
    if (case_.has_input("probes")) look_up(held, "probes", "probed");
  }

  void store_adjoint() {
    if (is_integer(options_.type.dtype) || !case_.wants_gradient("new_values")) return;
    const Buffer gradient = staging_.gradient("new_values");
    if (asks_wrong_type(case_)) return;
    const arguments::Grid gradients{std::bit_cast<unsigned*>(staging_.session().allocate_filled(
        grid_->buffer.size(), std::array<std::byte, 4>{}, "the grid's gradient"))};
    for (const auto& seed : *case_.seeds) {
      const Buffer voxels = staging_.input(seed.first == "out" ? read_back_input(case_) : "probes");
      staging_.launch(kernel("lookup_adjoint", spelled(options_.type)),
                      staging_.shape_for(voxels.shape[0], kBlock), grid(), gradients,
                      voxels.rows<const int>(), voxels.shape[0],
                      staging_.seed(seed.first).rows<const void>());
    }
    staging_.launch(kernel("store_adjoint", spelled(options_.type)), shape_, grid(), gradients,
                    staging_.input("at").rows<const int>(), count_, gradient.rows<void>());
  }

  /// The grid is an input too. Only a store may change it, and only in the voxels that it names.
  void check_grid(std::vector<std::string>& findings) {
    const Bytes& before = grid_->buffer;
    std::set<Coord> targets;
    if (options_.job == Job::store && !asks_wrong_type(case_)) {
      const std::vector<Coord> at = coords_of(case_.input("at"));
      targets.insert(at.begin(), at.end());
    }
    std::array<std::byte, 1 << 14> after{};
    for (size_t start = 0; start < before.size(); start += after.size()) {
      const size_t size = std::min(after.size(), before.size() - start);
      staging_.session().read(address_ + start, std::span(after).first(size));
      if (std::memcmp(after.data(), &before[start], size) == 0) continue;
      for (size_t byte = start; byte < start + size; ++byte) {
        if (after[byte - start] == before[byte]) continue;
        const auto voxel =
            options_.kind == Kind::value ? voxel_at_byte(*grid_, byte) : std::nullopt;
        if (voxel && targets.contains(*voxel)) continue;
        return findings.push_back(
            voxel ? fmt::format("the grid was changed at voxel {}, which no store names",
                                nanovdb::coord_text(*voxel))
                  : fmt::format("the grid was changed at byte {}, outside the values of its leaves",
                                byte));
      }
    }
  }

  const Case& case_;
  Options options_;
  Staging& staging_;
  std::shared_ptr<const nanovdb::Grid> grid_;
  Address address_;
  int64_t count_;
  LaunchShape shape_;
};

}  // namespace

void add_launchers(Launchers& launchers) {
  for (const std::string_view op : kOpNames)
    launchers.emplace(op, [](const Case& c, Staging& staging) { return Call(c, staging).run(); });
}

}  // namespace adjudge::device::volume
