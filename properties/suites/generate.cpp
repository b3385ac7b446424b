#include "properties/suites/generate.hpp"

#include <fmt/format.h>
#include <rapidcheck.h>

#include <mutex>
#include <stdexcept>

#include "core/model/error.hpp"
#include "core/model/pattern.hpp"
#include "core/ops/op.hpp"

namespace adjudge::properties {
namespace {

/// RapidCheck keeps the running generator in a global.
std::mutex rapidcheck_mutex;

class RapidCheckDraw final : public Draw {
 public:
  explicit RapidCheckDraw(int64_t number) : number_(number) {}

  int64_t integer(int64_t low, int64_t high) override {
    return *rc::gen::inRange<int64_t>(low, high + 1);
  }
  Random stream() override { return Random(*rc::gen::noShrink(rc::gen::arbitrary<uint64_t>())); }
  int64_t number() const override { return number_; }

 private:
  int64_t number_;
};

rc::Shrinkable<Case> shrinkable_of(const CaseKey& key) {
  const Property& property = key.property;
  const auto draw_case = [&property, number = key.number] {
    RapidCheckDraw draw(number);
    return property.generate(draw);
  };
  const rc::Random random(
      {key.seed, stable_hash(property.id()), static_cast<uint64_t>(key.number), 0});
  const std::scoped_lock lock(rapidcheck_mutex);
  return rc::gen::exec(draw_case)(random, rc::kNominalSize);
}

Case value_of(const rc::Shrinkable<Case>& shrinkable, const CaseKey& key) {
  const Property& property = key.property;
  Case c;
  try {
    {
      const std::scoped_lock lock(rapidcheck_mutex);
      c = shrinkable.value();
    }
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
    c.launch.fuse = (key.seed + stable_hash(property.id()) + key.number) % 2 == 1;
  return key.direction == Direction::forward ? c.forward() : c;
}

}  // namespace

Case generate_case(const CaseKey& key) { return value_of(shrinkable_of(key), key); }

Case shrink_choices(const CaseKey& key, const StillFails& still_fails, const Budget& budget) {
  rc::Shrinkable<Case> best = shrinkable_of(key);
  Case smallest = value_of(best, key);
  const auto locked = [](const auto& step) {
    const std::scoped_lock lock(rapidcheck_mutex);
    return step();
  };
  rc::Seq<rc::Shrinkable<Case>> simpler = locked([&] { return best.shrinks(); });
  while (budget.remains()) {
    const rc::Maybe<rc::Shrinkable<Case>> next = locked([&] { return simpler.next(); });
    if (!next) break;
    Case candidate = value_of(*next, key);
    if (!still_fails(candidate)) continue;
    smallest = std::move(candidate);
    best = *next;
    simpler = locked([&] { return best.shrinks(); });
  }
  return smallest;
}

}  // namespace adjudge::properties
