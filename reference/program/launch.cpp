#include "reference/program/launch.hpp"

#include <algorithm>
#include <cmath>

#include "reference/program/effects.hpp"

namespace adjudge::reference::program {
namespace {

constexpr int64_t kMaxTasks = 1 << 20;
/// Finding a race can open new paths, and with them further races.
constexpr int kMaxPasses = 4;
constexpr int64_t kMaxListedLines = 40;

void list_volume(Launch& launch, const std::string& name) {
  const Case& c = launch.given;
  require_dtype(c, name + ".ijk", {DType::i32});
  require_shape(c, name + ".ijk", {-1, 3}, "[m,3]");
  const Tensor& ijk = c.input(name + ".ijk");
  const Tensor& background = c.input(name + ".background");
  require_dtype(c, name + ".values", {background.dtype()});
  if (c.input(name + ".values").count() != ijk.extent(0) * background.count()) {
    fault("'{0}.values' must have a row like '{0}.background' for each row of '{0}.ijk'", name);
  }
  if (c.has_input(name + ".matrix")) require_shape(c, name + ".matrix", {3, 3}, "[3,3]");
  if (c.has_input(name + ".translation")) require_shape(c, name + ".translation", {3}, "[3]");
  auto& rows = launch.volumes[name];
  for (int64_t row = 0; row < ijk.extent(0); ++row) {
    rows[{ijk.integer_at(3 * row), ijk.integer_at(3 * row + 1), ijk.integer_at(3 * row + 2)}] = row;
  }
}

/// The whole launch: every thread's effects, and what they come to together.
class Run {
 public:
  Run(const Case& c, const Profile& profile, const Demands& demands = {})
      : launch_{c, adjudge::program::options_of(c), profile, demands},
        program_(launch_.options.source, launch_.options.file, launch_.options.binds) {
    program_.select(launch_.options.kernel);
    program_.check_inputs(c.inputs);
    for (const Leaf& leaf : program_.leaves()) prepare(leaf);
    try {
      for (int pass = 1; !run_threads(); ++pass) {
        if (pass == kMaxPasses) throw Undetermined("its races lead to further races");
      }
    } catch (const Undetermined& cause) {
      found_.undetermined = cause.what();
    }
    found_.steps = launch_.steps;
  }

  const Rehearsal& found() const { return found_; }

  Expected expected() const {
    const Case& c = launch_.given;
    for (const std::string& name : found_.written) {
      if (!launch_.options.is_output(name))
        fault("the kernel writes '{}', which 'outputs' must list", name);
    }
    const Signature signature = signature_of(c);
    Expected expected;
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
    expected.explain = [text = explanation()](const Element&) { return text; };
    return expected;
  }

 private:
  void prepare(const Leaf& leaf) {
    const Options& options = launch_.options;
    if (launch_.given.has_input(leaf.name + ".ijk")) list_volume(launch_, leaf.name);
    const auto sampler = options.samplers.find(leaf.name);
    if (leaf.type.kind == Type::Kind::texture &&
        (sampler == options.samplers.end() ||
         std::ssize(sampler->second.address) != leaf.type.rank)) {
      fault("'samplers' must give the texture '{}' a filter and {} address modes", leaf.name,
            leaf.type.rank);
    }
    if (leaf.type.kind != Type::Kind::array &&
        (options.is_output(leaf.name) ||
         std::ranges::count(options.differentiable, leaf.name) > 0)) {
      fault("'{}' is not an array, so it is no output and has no gradient", leaf.name);
    }
  }

  /// False if it found races that were not known when it began.
  bool run_threads() {
    tallies_.clear();
    const Shape& dim = launch_.options.dim;
    int64_t all = 1;
    for (const int64_t extent : dim) all *= extent;
    const std::vector<Range>& windows = launch_.given.launch.windows;
    int64_t tasks = 0;
    std::set<Address> contested;
    for (const Range& window : windows.empty() ? std::vector<Range>{{0, all}} : windows) {
      tasks += window.end - window.begin;
      if (tasks > kMaxTasks) {
        fault("the reference runs at most 2^20 threads; choose some with launch.windows");
      }
      for (int64_t task = window.begin; task < window.end; ++task) {
        for (const auto& [address, effect] : thread_effects(unravel(task, dim))) {
          note(address, effect);
          const auto [tally, fresh] = tallies_.emplace(address, effect);
          if (!fresh && !join(address, tally->second, effect)) contested.insert(address);
        }
      }
    }
    if (!contested.empty() && found_.race.empty()) {
      const Address& first = *contested.begin();
      found_.race = fmt::format(
          "threads race on {}{}: one writes it while another reads or writes it", first.array,
          to_string(unravel(first.scalar, launch_.given.input(first.array).shape())));
    }
    const size_t known = launch_.contested.size();
    launch_.contested.merge(contested);
    return launch_.contested.size() == known;
  }

  Effects thread_effects(const Shape& coordinates) const {
    try {
      return effects_of(program_, launch_, coordinates);
    } catch (const Fault& mistake) {
      Fault named(fmt::format("{}\nin thread {} of {}", mistake.what(), to_string(coordinates),
                              to_string(launch_.options.dim)));
      named.need = mistake.need;
      throw std::move(named);
    }
  }

  void note(const Address& address, const Effect& effect) {
    if (effect.writes()) found_.written.emplace(address.array);
    if (effect.overwritten_on_line == 0 || !found_.overwrite.empty()) return;
    found_.overwrite = fmt::format(
        "{}:{} writes '{}' after reading it, so a reverse pass finds the new value there",
        launch_.options.file, effect.overwritten_on_line, address.array);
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
      tally.alone = tally.added.result(arithmetic_of(tally), array.at(address.scalar));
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

  Arithmetic arithmetic_of(const Effect& effect) const {
    return {launch_.profile, dtype_of(effect.scalar), dtype_of(effect.scalar)};
  }

  /// A gradient buffer starts as the seed. A store takes that away, and loads add their shares.
  Expectation gradient(const Address& address, const Effect& effect, const Sum& shares) const {
    const double seed = effect.must_store ? 0 : seed_at(launch_.given, address);
    const Expectation sum = shares.result(arithmetic_of(effect), seed);
    return effect.may_store ? hull(sum, shares.result(arithmetic_of(effect), 0)) : sum;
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

  std::string explanation() const {
    const syntax::Module& module = program_.module();
    std::string text =
        fmt::format("kernel '{}' at {}:{}, dim {}", launch_.options.kernel, module.file,
                    program_.definition().span.line, to_string(launch_.options.dim));
    if (!found_.race.empty()) text += "\n" + found_.race;
    if (launch_.given.seeds && !found_.overwrite.empty()) text += "\n" + found_.overwrite;
    if (std::ranges::count(module.source, '\n') > kMaxListedLines) return text;
    for (size_t begin = 0, end = 0; begin < module.source.size(); begin = end + 1) {
      end = std::min(module.source.find('\n', begin), module.source.size());
      if (end > begin) text += "\n  | " + module.source.substr(begin, end - begin);
    }
    return text;
  }

  Launch launch_;
  Program program_;
  Effects tallies_;
  Rehearsal found_;
};

}  // namespace

Expected expect_launch(const Case& c, const Profile& profile) { return Run(c, profile).expected(); }

Rehearsal rehearse(const Case& c, const Demands& demands) {
  const Case forward = c.forward();
  return Run(forward, {}, demands).found();
}

}  // namespace adjudge::reference::program
