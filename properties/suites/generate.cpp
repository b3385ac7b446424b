#include "properties/suites/generate.hpp"

#include <fmt/format.h>
#include <rapidcheck.h>

#include <algorithm>
#include <mutex>
#include <numeric>
#include <stdexcept>

#include "core/model/error.hpp"
#include "core/model/pattern.hpp"
#include "core/ops/op.hpp"

namespace adjudge::properties {
namespace {

/// RapidCheck keeps the running generator in a global, and a user's generator need not be
/// reentrant.
std::mutex generator_mutex;

/// All that a generator drew.
struct Choices {
  std::vector<uint64_t> offsets;  ///< Of each integer, from the low end of its range.
  std::vector<uint64_t> streams;
};

/// Takes its choices from RapidCheck, or from `given` as far as those go and fit, and notes them.
class NotingDraw final : public Draw {
 public:
  NotingDraw(int64_t number, const Choices* given) : number_(number), given_(given) {}

  int64_t integer(int64_t low, int64_t high) override {
    const auto from = static_cast<uint64_t>(low);
    const uint64_t offset = given_ == nullptr ? *rc::gen::inRange<int64_t>(low, high + 1) - from
                            : taken.offsets.size() < given_->offsets.size()
                                ? std::min(given_->offsets[taken.offsets.size()], high - from)
                                : beyond_.integer(low, high) - from;
    return static_cast<int64_t>(from + taken.offsets.emplace_back(offset));
  }
  Random stream() override {
    return Random(taken.streams.emplace_back(
        given_ == nullptr ? *rc::gen::noShrink(rc::gen::arbitrary<uint64_t>())
        : taken.streams.size() < given_->streams.size() ? given_->streams[taken.streams.size()]
                                                        : beyond_.bits()));
  }
  int64_t number() const override { return number_; }

  Choices taken;

 private:
  int64_t number_;
  const Choices* given_;
  Random beyond_{0};
};

uint64_t hash_of_name(const Property& property) {
  return stable_hash(property.seeded_by.empty() ? property.id() : property.seeded_by);
}

struct Drawn {
  Case value;
  Choices choices;
};

Drawn run_generator(const CaseKey& key, const Choices* given) {
  const auto generate = [&] {
    NotingDraw draw(key.number, given);
    Case c = key.property.generate(draw);
    return Drawn{std::move(c), std::move(draw.taken)};
  };
  const rc::Random random(
      {key.seed, hash_of_name(key.property), static_cast<uint64_t>(key.number), 0});
  const std::scoped_lock lock(generator_mutex);
  return given != nullptr ? generate() : rc::gen::exec(generate)(random, rc::kNominalSize).value();
}

Drawn draw_case(const CaseKey& key, const Choices* given = nullptr) {
  const Property& property = key.property;
  Drawn drawn;
  Case& c = drawn.value;
  try {
    drawn = run_generator(key, given);
    validate(c);
  } catch (const InputError& error) {
    throw std::logic_error(
        fmt::format("{} generated an invalid case: {}", property.id(), error.what()));
  }
  if (const std::string variant = find_op(c.op).variant_name(c); variant != property.variant) {
    throw std::logic_error(
        fmt::format("{} generated a case of the variant {}", property.id(), variant));
  }
  // ptxas may fuse or not, and a kernel must pass both ways.
  if (property.suite != "case")
    c.launch.fuse = (key.seed + hash_of_name(property) + key.number) % 2 == 1;
  if (key.direction == Direction::forward) c = c.forward();
  return drawn;
}

}  // namespace

Case generate_case(const CaseKey& key) { return draw_case(key).value; }

std::vector<Tensor*> tensors_of(Case& c) {
  std::vector<Tensor*> all;
  for (TensorMap* tensors : {&c.inputs, c.seeds ? &*c.seeds : nullptr, &c.initial_grads}) {
    if (tensors == nullptr) continue;
    for (auto& entry : *tensors) all.push_back(&entry.second);
  }
  return all;
}

Case shrink_choices(const CaseKey& key, int redraws, const StillFails& still_fails,
                    const Budget& budget) {
  Drawn best = draw_case(key);
  const auto lower = [&](size_t index, uint64_t offset, int round) {
    Choices choices = best.choices;
    // With other data, the generator may have drawn fewer.
    if (index >= choices.offsets.size()) return false;
    choices.offsets[index] = offset;
    for (uint64_t& stream : choices.streams) stream += round;
    Drawn candidate = draw_case(key, &choices);
    if (candidate.value != best.value && !still_fails(candidate.value)) return false;
    best = std::move(candidate);
    return true;
  };
  for (int round = 0; round <= redraws;) {
    const Case before = best.value;
    for (size_t index = 0; index < best.choices.offsets.size(); ++index) {
      // Small cases cost least, so try 0, 1, 2, 4, ... and bisect only once one of them fails.
      uint64_t high = best.choices.offsets[index];
      for (uint64_t low = 0; low < high && budget.remains();) {
        const uint64_t doubled = low < 2 ? low : 2 * (low - 1);
        const uint64_t offset = doubled < high ? doubled : std::midpoint(low, high);
        if (lower(index, offset, round)) {
          high = offset;
        } else {
          low = offset + 1;
        }
      }
    }
    if (best.value == before) ++round;
  }
  return best.value;
}

}  // namespace adjudge::properties
