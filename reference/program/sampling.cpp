// Textures and volumes. docs/texture.md and docs/volume.md say what they mean.
#include <algorithm>
#include <cmath>

#include "reference/bounds/rounding.hpp"
#include "reference/program/call.hpp"
#include "reference/program/operators.hpp"
#include "reference/program/thread.hpp"

namespace adjudge::reference::program {
namespace {

using Voxel = Launch::Voxel;

/// No evaluation of a blend, or of its derivatives, rounds more often than this.
constexpr int kBlendRoundings = 16;

/// A cell of a grid, and a point within it.
struct Stencil {
  Voxel lowest{};
  std::vector<Number> fractions;  ///< One an axis; none if only `lowest` is read.

  /// The blend of the corners, or its slope along one axis. Lerps and weights round differently, so
  /// each corner is taken to be off by what any of them may lose on the whole stencil.
  template <class Read>
  Number blend(const Read& read, DType dtype, double roundings, int slope_axis = -1) const {
    std::vector<double> corners(size_t{1} << fractions.size());
    double magnitude = 0;
    for (size_t corner = 0; corner < corners.size(); ++corner) {
      Voxel at = lowest;
      for (size_t axis = 0; axis < fractions.size(); ++axis) at[axis] += (corner >> axis) & 1;
      corners[corner] = read(at);
      magnitude += std::abs(corners[corner]);
    }
    const double error = gamma(roundings, format_of(dtype).unit_roundoff()) * magnitude;
    std::vector<Number> values;
    values.reserve(corners.size());
    for (const double corner : corners) values.push_back(uncertain(corner, dtype, error));
    for (int axis = 0; axis < std::ssize(fractions); ++axis) {
      for (size_t i = 0; 2 * i < values.size(); ++i) {
        const Number rise = values[2 * i + 1] - values[2 * i];
        values[i] = axis == slope_axis ? rise : values[2 * i] + fractions[axis] * rise;
      }
      values.resize(values.size() / 2);
    }
    return values[0];
  }

  void add_axis(Number position, DType weights) {
    const int64_t below = lowest.at(fractions.size()) = floor_to_integer(position);
    fractions.push_back(convert(position, weights) - static_cast<double>(below));
  }
};

/// -1 beyond a border.
int64_t addressed(const std::string& mode, int64_t index, int64_t size) {
  if (mode == "clamp") return std::clamp<int64_t>(index, 0, size - 1);
  if (mode == "border") return index >= 0 && index < size ? index : -1;
  const int64_t period = mode == "mirror" ? 2 * size : size;
  const int64_t phase = (index % period + period) % period;
  return std::min(phase, 2 * size - 1 - phase);
}

Stencil place_in_texture(const std::vector<Word>& coordinates, const Tensor& texels,
                         const adjudge::program::Sampler& sampler, const Profile& profile) {
  Stencil stencil;
  for (int axis = 0; axis < std::ssize(coordinates); ++axis) {
    const auto size = static_cast<double>(texels.extent(texels.rank() - 2 - axis));
    Number x = sampler.normalized ? coordinates[axis].real * size : coordinates[axis].real;
    double slack = profile.weight_bits > 0 ? std::exp2(-profile.weight_bits) : 0;
    if (profile.rescales_coordinates) {
      slack += gamma(profile.coordinate_roundings, 0x1p-24) * (std::abs(x.value()) + size);
    }
    if (slack > 0) x += uncertain(0, DType::f32, slack);
    if (sampler.filter == "linear") {
      stencil.add_axis(x - 0.5, DType::f32);
    } else {
      stencil.lowest.at(axis) = floor_to_integer(x);
    }
  }
  return stencil;
}

Value sample_texture(const Call& call) {
  const auto* texture = call.arguments[0].as<Resource>();
  const std::vector<Word>& coordinates = call.data(1).words;
  Data result{call.node.type};
  const Launch& launch = call.thread.launch();
  const Tensor& texels = launch.given.input(texture->name);
  const adjudge::program::Sampler& sampler = launch.options.samplers.at(texture->name);
  const int64_t channels = texels.shape().back();
  if (channels != result.type.count()) {
    fault({.kind = Need::Kind::channels, .name = texture->name, .type = result.type},
          fmt::format("'{}' has {} channels, but is sampled as {}", texture->name, channels,
                      result.type.name()));
  }
  const Stencil stencil = place_in_texture(coordinates, texels, sampler, launch.profile);
  const bool coded = is_integer(texels.dtype());
  const bool coarse = launch.profile.filters_in_16_bits && size_of(texels.dtype()) < 4;
  const double roundings =
      (stencil.fractions.empty() ? 0 : kBlendRoundings) + (coded ? 2 : 0) + (coarse ? 0x1p14 : 0);
  for (int channel = 0; channel < channels; ++channel) {
    const auto read = [&](const Voxel& at) {
      int64_t texel = 0;
      for (int axis = call.node[0].type.rank - 1; axis >= 0; --axis) {
        const int64_t size = texels.extent(texels.rank() - 2 - axis);
        const int64_t index = addressed(sampler.address.at(axis), at.at(axis), size);
        if (index < 0) return 0.0;
        texel = texel * size + index;
      }
      const double value = texels.at(texel * channels + channel);
      return coded ? std::max(value / range_of(texels.dtype()).max, -1.0) : value;
    };
    result.words.push_back({stencil.blend(read, DType::f32, roundings)});
  }
  return result;
}

class Volume {
 public:
  /// `type` is what the call asks for, or any.
  Volume(const Call& call, const Type& type) : launch_(call.thread.launch()) {
    if (const auto* id = call.arguments[0].as<Resource>()) name_ = id->name;
    if (name_.empty()) fault("a volume must be an argument whose voxels the case lists");
    if (type.kind == Kind::any || (input("background").count() == type.count() &&
                                   input("values").dtype() == dtype_of(type.scalar))) {
      return;
    }
    fault({.kind = Need::Kind::volume, .name = name_, .type = type},
          fmt::format("the volume '{}' does not hold {}", name_, type.name()));
  }

  const Tensor& input(const std::string& part) const {
    return launch_.given.input(name_ + "." + part);
  }

  /// The tensor and the scalar in it.
  std::pair<const Tensor*, int64_t> find(const Voxel& voxel, int channel) const {
    const auto& rows = launch_.volumes.at(name_);
    const auto row = rows.find(voxel);
    if (row == rows.end()) return {&input("background"), channel};
    return {&input("values"), row->second * input("background").count() + channel};
  }

  Data look_up(const Voxel& voxel, const Type& type) const {
    Data result{type};
    for (int channel = 0; channel < type.count(); ++channel) {
      const auto [tensor, at] = find(voxel, channel);
      result.words.push_back(is_float(type.scalar)
                                 ? Word{traced::constant(tensor->at(at), tensor->dtype())}
                                 : Word{.integer = tensor->integer_at(at)});
    }
    return result;
  }

  /// A scalar of the transform, which is the identity unless given.
  Number coefficient(const std::string& part, int at) const {
    const double plain = part == "matrix" && at % 4 == 0 ? 1 : 0;
    const bool given = launch_.given.has_input(name_ + "." + part);
    return traced::constant(given ? input(part).at(at) : plain, DType::f64);
  }

 private:
  const Launch& launch_;
  std::string name_;
};

Value transform_point(const Call& call) {
  const bool inverts = call.name.starts_with("volume_world");
  const Volume volume(call, {});
  const Data& point = call.data(1);
  const DType dtype = dtype_of(point.type.scalar);
  const auto m = [&](int row, int column) {
    return volume.coefficient("matrix", row % 3 * 3 + column % 3);
  };
  const auto cofactor = [&](int r, int c) {
    return m(r + 1, c + 1) * m(r + 2, c + 2) - m(r + 1, c + 2) * m(r + 2, c + 1);
  };
  const auto shift = [&](int axis) {
    if (call.name.ends_with("_dir")) return Number();
    return convert(volume.coefficient("translation", axis), dtype);
  };
  const Number determinant =
      m(0, 0) * cofactor(0, 0) + m(0, 1) * cofactor(0, 1) + m(0, 2) * cofactor(0, 2);
  Data result = Data::zeros(point.type);
  for (int row = 0; row < 3; ++row) {
    Number& sum = result.words[row].real;
    for (int column = 0; column < 3; ++column) {
      const Number x = point.words[column].real;
      sum += inverts
                 ? convert(cofactor(column, row) * (1 / determinant), dtype) * (x - shift(column))
                 : convert(m(row, column), dtype) * x;
    }
    if (!inverts) sum += shift(row);
  }
  return result;
}

Value sample_volume(const Call& call) {
  const bool with_jacobian = call.node.type.is(Kind::tuple);
  const Type& type = with_jacobian ? call.node.type.fields()[0].second : call.node.type;
  const Volume volume(call, type);
  const Data& uvw = call.data(1);
  const bool linear = is_float(type.scalar) && call.arguments[2].integer() != 0;
  const DType dtype = dtype_of(type.scalar);
  const DType weights = call.thread.launch().profile.weights.value_or(dtype);
  Stencil stencil;
  for (int axis = 0; axis < 3; ++axis) {
    const Number x = uvw.words[axis].real;
    if (linear) {
      stencil.add_axis(x, weights);
    } else {
      stencil.lowest.at(axis) = floor_to_integer(round(x));
    }
  }
  Data result = volume.look_up(stencil.lowest, type);
  Data slopes = Data::zeros(type.kind == Kind::scalar ? Type::vector(type.scalar, 3)
                                                      : Type::matrix(type.scalar, type.rows(), 3));
  const double roundings =
      kBlendRoundings *
      (linear ? format_of(weights).unit_roundoff() / format_of(dtype).unit_roundoff() : 0);
  for (int channel = 0; linear && channel < type.count(); ++channel) {
    const auto read = [&](const Voxel& voxel) {
      const auto [tensor, at] = volume.find(voxel, channel);
      return tensor->at(at);
    };
    result.words[channel].real = stencil.blend(read, dtype, roundings);
    for (int axis = 0; with_jacobian && axis < 3; ++axis) {
      slopes.words[3 * channel + axis].real = stencil.blend(read, dtype, roundings, axis);
    }
  }
  return with_jacobian ? Value(Record{{result, slopes}}) : Value(result);
}

}  // namespace

std::optional<Value> call_sampling(const Call& call) {
  if (call.name == "texture_sample") return sample_texture(call);
  if (call.name.starts_with("volume_index_to_world") ||
      call.name.starts_with("volume_world_to_index")) {
    return transform_point(call);
  }
  if (call.name == "volume_sample") return sample_volume(call);
  if (call.name != "volume_lookup") return std::nullopt;
  const auto at = [&](size_t i) { return call.arguments[i].integer(); };
  return Volume(call, call.node.type).look_up({at(1), at(2), at(3)}, call.node.type);
}

}  // namespace adjudge::reference::program
