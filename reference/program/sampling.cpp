// Hands the arguments of the texture and volume builtins to the formulas of those families.
#include <algorithm>

#include "reference/bounds/formulas.hpp"
#include "reference/program/call.hpp"

namespace adjudge::reference::program {
namespace {

using adjudge::volume::Job;
using volume::Voxel;

std::vector<Number> reals_of(const Data& data) {
  std::vector<Number> reals(data.words.size());
  std::ranges::transform(data.words, reals.begin(), &Word::real);
  return reals;
}

/// As many of the first `reals` as `type` has.
Data data_from(const Type& type, std::span<const Number> reals) {
  Data data{type};
  for (const Number real : reals.first(type.count())) data.words.push_back({real});
  return data;
}

Value sample_texture(const Call& call) {
  const std::string& name = call.arguments[0].as<Resource>()->name;
  const texture::Mipmap& texture = call.thread.launch().textures.at(name);
  const Type& type = call.node.type;
  if (texture.channels() != type.count()) {
    fault({.kind = Need::Kind::channels, .name = name, .type = type},
          fmt::format("'{}' has {} channels, but is sampled as {}", name, texture.channels(),
                      type.name()));
  }
  const std::vector<Number> coordinates = reals_of(call.data(1));
  return data_from(type, call.name == "texture_sample"
                             ? texture.at_level(0, coordinates)
                             : texture.sample(coordinates, call.data(2).words[0].real));
}

/// `held` is the type of values that the call asks for, if any.
const Volume& volume_of(const Call& call, const Type* held = nullptr) {
  const Volume& volume =
      call.thread.launch().volumes.at(object_of(call, Object::Kind::volume).name);
  if (held == nullptr || volume.type == nanovdb::ValueType{dtype_of(held->scalar), held->count()})
    return volume;
  fault({.kind = Need::Kind::volume, .name = volume.name, .type = *held},
        fmt::format("the volume '{}' does not hold {}", volume.name, held->name()));
}

Voxel voxel_of(const Call& call) {
  return {call.arguments[1].integer(), call.arguments[2].integer(), call.arguments[3].integer()};
}

/// A lookup shows only what the same thread has stored.
void note_access(const Call& call, const Volume& volume) {
  if (!call.thread.launch().kernel->primitives.contains("volume_store")) return;
  const bool samples = call.name == "volume_sample";
  const bool stores = call.name == "volume_store";
  volume.is_sampled = volume.is_sampled || samples;
  volume.is_changed = volume.is_changed || stores;
  bool is_contested = volume.is_sampled && volume.is_changed;
  if (!samples) {
    auto& [readers, writers] = volume.threads[voxel_of(call)];
    Shape thread = call.thread.coordinates();
    thread.push_back(call.thread.lane.value_or(0));
    (stores ? writers : readers).insert(std::move(thread));
    is_contested = is_contested || (!readers.empty() && !writers.empty() &&
                                    (readers.size() > 1 || readers != writers));
  }
  if (is_contested)
    throw Undetermined(fmt::format("'{}' is read while threads store to it", volume.name));
}

Data values_at(const Volume& volume, int64_t place, const Type& type) {
  Data data{type};
  for (int channel = 0; channel < type.count(); ++channel) {
    const auto [tensor, scalar] = volume.map.find(place, channel);
    data.words.push_back(is_float(type.scalar)
                             ? Word{traced::constant(tensor.at(scalar), tensor.dtype())}
                             : Word{.integer = tensor.integer_at(scalar)});
  }
  return data;
}

Value look_up_voxel(const Call& call) {
  const Volume& volume = volume_of(call, &call.node.type);
  note_access(call, volume);
  const auto stored = call.thread.stored_voxels.find({volume.name, voxel_of(call)});
  if (stored != call.thread.stored_voxels.end()) return stored->second;
  return values_at(volume, volume.map.place_of(voxel_of(call)), call.node.type);
}

Value store_voxel(const Call& call) {
  Data value = call.data(4);
  const Volume& volume = volume_of(call, &value.type);
  if (!volume.map.is_in_leaf(voxel_of(call))) return Record();
  note_access(call, volume);
  // No gradient passes through a volume.
  for (Word& word : value.words) {
    if (is_float(value.type.scalar)) word.real = traced::frozen(word.real);
  }
  if (const std::optional<int64_t> row = volume.map.row_of(voxel_of(call)))
    call.thread.store(Slot::whole(volume.name + ".values", *row, value.type), value);
  call.thread.stored_voxels[{volume.name, voxel_of(call)}] = std::move(value);
  return Record();
}

Value sample_volume(const Call& call) {
  const bool is_indexed = call.name == "volume_sample_index";
  const bool has_jacobian = call.node.type.is(Kind::tuple);
  const Type& type = has_jacobian ? call.node.type.fields()[0].second : call.node.type;
  const Volume& volume = volume_of(call, is_indexed ? nullptr : &type);
  if (!is_indexed) note_access(call, volume);
  interpolation::Field field =
      volume::field_of({.job = has_jacobian ? Job::sample_grad : Job::sample,
                        .type = {dtype_of(type.scalar), type.count()},
                        .linear = is_float(type.scalar) && call.arguments[2].integer() != 0},
                       call.thread.launch().profile);
  const std::vector<Number> uvw = reals_of(call.data(1));
  interpolation::Sample sample =
      volume::sample_at(field, interpolation::operands_of(uvw), [&](const Voxel& voxel) {
        if (!is_indexed) return volume.map.place_of(voxel);
        const int64_t index = volume.map.linear_index(voxel);
        return index < 0 ? volume::kBackground : index;
      });

  std::map<int64_t, Data> loaded;
  if (is_indexed || !is_float(type.scalar)) {
    // Loads and integers belong to one path, so the cell is always a branch.
    if (sample.position != interpolation::Position::near)
      throw Undetermined(fmt::format("a sample of '{}' could be anywhere", volume.name));
    sample.stencils = {branch(sample)};
    for (const int64_t place : sample.places()) {
      loaded[place] = !is_indexed ? values_at(volume, place, type)
                      : place < 0 ? call.data(4)
                                  : call.thread.load(element_of(call.array(3), {place})).data();
    }
  }
  if (!is_float(type.scalar)) return loaded.begin()->second;
  field.read = [&volume](int64_t place, int channel) {
    return interpolation::Operand{volume.map.at(place, channel)};
  };
  const auto variable = [&](int64_t place, int i) { return loaded.at(place).words[i].real; };
  const std::vector<Number> reals =
      trace(field, sample, uvw, is_indexed ? variable : interpolation::Variable());
  if (!has_jacobian) return data_from(type, reals);
  return Record{{data_from(type, reals), data_from(call.node.type.fields()[1].second,
                                                   std::span(reals).subspan(type.count()))}};
}

Value transform_point(const Call& call) {
  const Volume& volume = volume_of(call);
  const Data& point = call.data(1);
  // The builtin volume_NAME is the op volume.NAME.
  volume::Options options = adjudge::volume::job_of(std::string(call.name).replace(6, 1, "."));
  options.type = {dtype_of(point.type.scalar), 3};
  const auto affine = volume.affines.try_emplace({options.job, options.type.dtype}, options,
                                                 call.thread.launch().profile, volume.transform);
  return data_from(point.type, affine.first->second.trace(reals_of(point)));
}

}  // namespace

std::optional<Value> call_sampling(const Call& call) {
  if (call.name.starts_with("texture_sample")) return sample_texture(call);
  if (!call.name.starts_with("volume_")) return std::nullopt;
  if (call.name.starts_with("volume_sample")) return sample_volume(call);
  if (call.name == "volume_lookup") return look_up_voxel(call);
  if (call.name == "volume_store") return store_voxel(call);
  if (call.name == "volume_lookup_index")
    return Data::integer(volume_of(call).map.linear_index(voxel_of(call)));
  if (call.name == "volume_voxel_count") return Data::integer(volume_of(call).map.index_count());
  return transform_point(call);
}

}  // namespace adjudge::reference::program
