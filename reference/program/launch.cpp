#include "reference/program/launch.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "reference/program/effects.hpp"
#include "reference/program/program.hpp"

namespace adjudge::reference::program {
namespace {

constexpr int64_t kMaxTasks = 1 << 20;
/// Finding a race can open new paths, and with them further races.
constexpr int kMaxPasses = 4;

void list_volume(Launch& launch, const std::string& name) {
  const Case& c = launch.given;
  require_dtype(c, name + ".ijk", {DType::i32});
  require_shape(c, name + ".ijk", {-1, 3}, "[m,3]");
  const Tensor& ijk = c.input(name + ".ijk");
  nanovdb::Voxels voxels{.kind = nanovdb::Kind::on_index, .ijk = adjudge::volume::coords_of(ijk)};
  if (c.has_input(name + ".values")) {
    voxels.kind = nanovdb::Kind::value;
    voxels.values = c.input(name + ".values");
    voxels.background = c.input(name + ".background");
    require_dtype(c, name + ".values", {voxels.background.dtype()});
    if (voxels.values.count() != ijk.extent(0) * voxels.background.count())
      fault("'{0}.values' must have a row like '{0}.background' for each row of '{0}.ijk'", name);
  }
  nanovdb::Transform transform;
  if (c.has_input(name + ".matrix")) {
    require_shape(c, name + ".matrix", {3, 3}, "[3,3]");
    std::ranges::copy(c.input(name + ".matrix").scalars(), transform.matrix.begin());
  }
  if (c.has_input(name + ".translation")) {
    require_shape(c, name + ".translation", {3}, "[3]");
    std::ranges::copy(c.input(name + ".translation").scalars(), transform.translation.begin());
  }
  const auto type =
      voxels.kind == nanovdb::Kind::value ? std::optional(voxels.type()) : std::nullopt;
  launch.volumes.emplace(name, Volume{name, type, volume::VoxelMap(voxels), transform});
}

void list_texture(Launch& launch, const std::string& name, int dims) {
  const auto sampler = launch.options.samplers.find(name);
  if (sampler == launch.options.samplers.end() || std::ssize(sampler->second.address) != dims)
    fault("'samplers' must give the texture '{}' a filter and {} address modes", name, dims);
  const auto& [filter, address, normalized, mipmap] = sampler->second;
  const Tensor& texels = launch.given.input(name);
  launch.textures.try_emplace(name,
                              adjudge::texture::options_of(texels, filter, address, normalized),
                              mipmap, texels, launch.profile);
}

/// The whole launch: every thread's effects, and what they come to together.
class Run {
 public:
  Run(const Case& c, const Profile& profile, const Demands& demands = {})
      : launch_{c, adjudge::program::options_of(c), profile, demands},
        program_(Program::of(c.params)) {
    const Instance instance = program_->instance_for(c.inputs, launch_.options);
    launch_.kernel = &program_->typed(instance);
    if (demands.trace != nullptr) demands.trace->add({.instances = {instance}});
    for (const Leaf& leaf : program_->leaves()) prepare(leaf);
    for (const Object& object : launch_.options.objects.all) {
      if (object.kind == Object::Kind::volume) list_volume(launch_, object.name);
    }
    try {
      demands.only_thread ? follow(*demands.only_thread) : run();
    } catch (const Undetermined& cause) {
      if (found_.undetermined.empty()) found_.undetermined = cause.what();
    }
    found_.steps = launch_.steps;
  }

  const Rehearsal& found() const { return found_; }
  Effects take_effects() { return std::move(tallies_); }

  Expected expected() const {
    const Case& c = launch_.given;
    for (const std::string& name : found_.written) {
      // A case need not have a volume as a result.
      const bool is_volume = launch_.volumes.contains(name.substr(0, name.rfind('.')));
      if (!launch_.options.is_output(name) && !is_volume)
        fault("the kernel writes '{}', which 'outputs' must list", name);
    }
    const Signature signature = signature_of(c);
    Expected expected{.why_open = found_.undetermined};
    for (const auto& [name, type] : c.seeds ? signature.grads : signature.outputs) {
      (c.seeds ? expected.grads : expected.outputs).emplace(name, before_launch(name, type));
    }
    for (const auto& [address, effect] : tallies_) {
      const Element element{c.seeds.has_value(), std::string(address.array), address.scalar};
      ExpectedTensor* tensor = expected.tensor_of(element);
      if (tensor == nullptr || !found_.undetermined.empty()) continue;
      if (!c.seeds) {
        (*tensor)[address.scalar] = effect.alone;
        continue;
      }
      const Expectation stated = (*tensor)[address.scalar] =
          gradient(address, effect, effect.gradient);
      const Expectation any = gradient(address, effect, effect.gradient_by_any_convention);
      if (any.kind != stated.kind || any.bound > stated.bound) {
        expected.choices.push_back({{element}, {{true, {any}}}});
      }
    }
    // Native code may order the threads, so only the checkers can tell.
    if (!found_.race.empty() && !launch_.given_to_native) expected.findings = {found_.race};
    return expected;
  }

 private:
  void prepare(const Leaf& leaf) {
    const Options& options = launch_.options;
    if (leaf.type.kind == Type::Kind::texture) list_texture(launch_, leaf.name, leaf.type.rank);
    if (leaf.type.kind != Type::Kind::array &&
        (options.is_output(leaf.name) ||
         std::ranges::count(options.differentiable, leaf.name) > 0)) {
      fault("'{}' is not an array, so it is no output and has no gradient", leaf.name);
    }
  }

  void follow(const Shape& coordinates) {
    traced::Tape tape(launch_.profile);
    Thread thread(launch_, coordinates, tape);
    run_kernel(thread);
  }

  void run() {
    try {
      for (int pass = 1; !run_threads(); ++pass) {
        if (pass == kMaxPasses) throw Undetermined("its races lead to further races");
      }
    } catch (const OrderDecides& cause) {
      found_.undetermined = cause.what();
      // No result can be foretold, but one order shows the races, and how far arrays must reach.
      for (const bool backward : {false, true}) {
        if (backward && !launch_.demands.every_path) break;
        if (!backward) forget_races();
        launch_.contested.clear();
        launch_.integers.emplace();
        run_threads(backward);
      }
      found_.order_decides = true;
      found_.written.merge(launch_.given_to_native.value_or(std::set<std::string>()));
    }
  }

  std::vector<int64_t> tasks() const {
    const int64_t all = launch_.options.points();
    const std::vector<Range>& windows = launch_.given.launch.windows;
    std::vector<int64_t> chosen;
    for (const Range& window : windows.empty() ? std::vector<Range>{{0, all}} : windows) {
      if (window.end - window.begin > kMaxTasks - std::ssize(chosen)) {
        fault("the reference runs at most 2^20 threads; choose some with launch.windows");
      }
      for (int64_t task = window.begin; task < window.end; ++task) chosen.push_back(task);
    }
    return chosen;
  }

  /// False if it found races that were not known when it began.
  bool run_threads(bool backward = false) {
    tallies_.clear();
    // The last pass gave every thread the same value from a float's atomic, which no launch does.
    if (std::exchange(floats_returned_, false) && !launch_.integers) forget_races();
    std::vector<int64_t> order = tasks();
    if (backward) std::ranges::reverse(order);
    std::set<Address> contested;
    const Options& options = launch_.options;
    // Threads that never cooperate need not share a tape, nor the paths that rounding opens.
    const bool are_apart = !launch_.kernel->is_cooperative && has_distinct_lanes(launch_);
    for (const int64_t task : order) {
      const Shape coordinates =
          unravel(task * (options.is_plain_launch ? options.tile_block : 1), options.dim);
      for (int lane = 0; lane < (are_apart ? launch_.lanes_at(coordinates) : 1); ++lane)
        add(thread_effects(coordinates, are_apart ? std::optional(lane) : std::nullopt), contested);
    }
    const size_t known = launch_.contested.size();
    launch_.contested.merge(contested);
    return launch_.contested.size() == known;
  }

  void add(const Effects& effects, std::set<Address>& contested) {
    for (const auto& [address, effect] : effects) {
      note(address, effect);
      note_race(address, effect.race);
      const auto [tally, fresh] = tallies_.emplace(address, effect);
      if (!fresh) note_race(address, tally->second, effect);
      if ((fresh || join(address, tally->second, effect)) && !effect.is_contested) continue;
      contested.insert(address);
      found_.contested = true;
      floats_returned_ |= is_float(effect.scalar) && effect.read && !effect.lines.load;
    }
  }

  void forget_races() {
    found_.race.clear();
    found_.races = 0;
  }

  void note_race(const Address& address, const Race& race) {
    if (!race.writing || !race.other) return;
    ++found_.races;
    if (!found_.race.empty()) return;
    found_.race_array = address.array;
    found_.race_line = race.writing;
    found_.race =
        fmt::format("{}: data race: one thread writes {}{} here, and another {} it on {}",
                    race.writing, address.array,
                    to_string(unravel(address.scalar, launch_.given.input(address.array).shape())),
                    race.verb, race.other.seen_from(race.writing.file));
  }

  /// Atomics do not race with each other, and stores of one value cannot change a result.
  void note_race(const Address& address, const Effect& tally, const Effect& more) {
    const bool same = tally.alone.low == tally.alone.high &&
                      (tally.alone.value == more.alone.value ||
                       (std::isnan(tally.alone.value) && std::isnan(more.alone.value)));
    for (const auto& [a, b] : {std::pair(tally.lines, more.lines), {more.lines, tally.lines}}) {
      note_race(address, {a.store, b.load, "reads"});
      note_race(address, {a.atomic, b.load, "reads"});
      note_race(address, {a.store, b.atomic, "updates"});
    }
    if (!same) note_race(address, {more.lines.store, tally.lines.store, "writes"});
    // The adjoints of such stores do race, for the element's gradient.
    if (same && more.lines.store && tally.lines.store && is_float(more.scalar)) {
      ++found_.races;
      if (found_.race.empty()) found_.race_array = address.array;
    }
  }

  Effects thread_effects(const Shape& coordinates, std::optional<int> lane) const {
    try {
      return effects_of(launch_, coordinates, lane);
    } catch (const Fault& mistake) {
      throw mistake.reworded(fmt::format("{}\nin thread {} of {}", mistake.what(),
                                         to_string(coordinates), to_string(launch_.options.dim)));
    }
  }

  void note(const Address& address, const Effect& effect) {
    if (effect.writes()) found_.written.emplace(address.array);
    if (effect.writes() && launch_.integers && !is_float(effect.scalar))
      (*launch_.integers)[address] = effect.integer;
    if (!effect.overwritten_on_line || !found_.overwrite.empty()) return;
    found_.overwrite =
        fmt::format("{} writes '{}' after reading it, so a reverse pass finds the new value there",
                    effect.overwritten_on_line, address.array);
  }

  /// Adds another thread's effect to a scalar's tally. False if the two race.
  bool join(const Address& address, Effect& tally, const Effect& more) const {
    const bool both_write = tally.writes() && more.writes();
    const bool commute = !tally.may_store && !more.may_store && !tally.mixed && !more.mixed &&
                         tally.update == more.update;
    const bool race =
        (tally.read && more.writes()) || (tally.writes() && more.read) || (both_write && !commute);
    if (both_write && commute) {
      join_updates(address, tally, more);
    } else if (both_write) {
      const bool stores = tally.update.empty() && more.update.empty() && !tally.mixed;
      tally.alone = stores ? hull(tally.alone, more.alone) : Expectation::open(more.alone.value);
      tally.mixed = !stores;
    } else if (more.writes()) {
      tally.update = more.update;
      tally.mixed = more.mixed;
      tally.alone = more.alone;
      tally.added = more.added;
      tally.operand = more.operand;
    }
    for (const auto way : {&Accesses::load, &Accesses::store, &Accesses::atomic})
      tally.lines.*way = std::max(tally.lines.*way, more.lines.*way);
    tally.read = tally.read || more.read;
    tally.may_store = tally.may_store || more.may_store;
    tally.must_store = tally.must_store || more.must_store;
    tally.gradient.add(more.gradient);
    tally.gradient_by_any_convention.add(more.gradient_by_any_convention);
    return !race;
  }

  void join_updates(const Address& address, Effect& tally, const Effect& more) const {
    const Tensor& array = launch_.given.input(address.array);
    const auto combined = [&](int64_t a, int64_t b) {
      return combine(tally.update, {.integer = a}, {.integer = b}, tally.scalar).integer;
    };
    if (is_float(tally.scalar) && tally.update == "add") {
      tally.added.add(more.added);
      tally.alone = total_of(tally.added, rounding_of(tally), array.at(address.scalar));
    } else if (is_float(tally.scalar)) {
      tally.alone = extreme(tally.alone, more.alone, tally.update == "max");
    } else if (tally.operand && more.operand) {
      tally.operand = combined(*tally.operand, *more.operand);
      tally.alone =
          Expectation::integer(combined(array.integer_at(address.scalar), *tally.operand));
    } else {
      tally.operand.reset();
      tally.alone = Expectation::open(tally.alone.value);
    }
  }

  Rounding rounding_of(const Effect& effect) const {
    return {launch_.profile, dtype_of(effect.scalar), dtype_of(effect.scalar)};
  }

  /// A gradient buffer starts as the seed. A store takes that away, and loads add their shares.
  Expectation gradient(const Address& address, const Effect& effect,
                       const Sum<DoubleDouble>& shares) const {
    const double seed = effect.must_store ? 0 : seed_at(launch_.given, address);
    const Expectation sum = total_of(shares, rounding_of(effect), seed);
    return effect.may_store ? hull(sum, total_of(shares, rounding_of(effect), 0)) : sum;
  }

  /// With windows, and in an array too large to list, only what the threads touch is judged.
  ExpectedTensor before_launch(const std::string& name, const TensorType& type) const {
    const Case& c = launch_.given;
    if (!c.launch.windows.empty() || c.input(name).is_lazy()) {
      return ExpectedTensor::sparse(
          type, found_.undetermined.empty() ? std::nullopt : std::optional(Expectation::open(NAN)));
    }
    ExpectedTensor tensor(type);
    tensor.for_each([&](int64_t scalar, Expectation& e) {
      e = !found_.undetermined.empty() ? Expectation::open(NAN)
          : c.seeds                    ? Expectation::exactly(seed_at(c, {name, scalar}))
                                       : initial_value(c.input(name), scalar);
    });
    return tensor;
  }

  Launch launch_;
  std::shared_ptr<const Program> program_;
  bool floats_returned_ = false;
  Effects tallies_;
  Rehearsal found_;
};

}  // namespace

Expected expect_launch(const Case& c, const Profile& profile) { return Run(c, profile).expected(); }

Effects effects_of_launch(const Case& c, const Profile& profile, const Demands& demands,
                          Rehearsal& found) {
  Run run(c, profile, demands);
  found = run.found();
  return run.take_effects();
}

Rehearsal rehearse(const Case& c, const Demands& demands) {
  const Case forward = c.forward();
  return Run(forward, {}, demands).found();
}

}  // namespace adjudge::reference::program
