// The laws that hold for every op. Each changes how a typical case is called; the reference and
// the trial then say what must come of it.
#include "properties/suites/laws.hpp"

#include <algorithm>

#include "core/ops/op.hpp"
#include "properties/suites/data.hpp"
#include "properties/suites/generate.hpp"

namespace adjudge::properties {
namespace {

using Change = std::function<void(Case&, const Signature&, Draw&)>;

void add_priors(Case& c, const Signature& signature, Draw& draw) {
  Random random = draw.stream();
  for (const auto& [name, type] : signature.grads) {
    c.initial_grads[name] =
        make_tensor(random, type.dtype, type.shape,
                    draw.pick({Style::positive, Style::uniform, Style::small_integers}));
  }
}

/// Case number n wants the gradients in the bits of n, so 2^k cases try every subset.
void want_subset(Case& c, const Signature& signature, Draw& draw) {
  c.wants.emplace();
  int64_t bits = draw.number();
  for (const auto& gradient : signature.grads) {
    if (bits % 2 == 1) c.wants->insert(gradient.first);
    bits /= 2;
  }
}

void zero_seeds(Case& c, const Signature& signature, Draw& draw) {
  for (auto& [name, seed] : *c.seeds) seed = Tensor::zeros(seed.dtype(), seed.shape());
  if (draw.number() % 2 == 1) c.seeds->clear();
  add_priors(c, signature, draw);
}

void make_views(Case& c, Draw& draw, bool scattered) {
  Random random = draw.stream();
  for (Tensor* tensor : tensors_of(c)) {
    if (scattered || !random.one_in(4)) *tensor = make_view(random, *tensor, scattered);
  }
}

void use_views(Case& c, const Signature& signature, Draw& draw) {
  if (c.seeds) add_priors(c, signature, draw);
  // Every other case leaves no tensor a way round its general strides.
  make_views(c, draw, draw.number() % 2 == 0);
}

void reorder(Case& c, const Signature& /*signature*/, Draw& draw) {
  c.launch.schedule = draw.integer(1, 1 << 20);
}

}  // namespace

Property laws_at_once(const Property& typical, int block) {
  Property property = typical;
  property.suite = "laws";
  property.name = "at-once";
  property.needs = {.buffers = true, .launch = true};
  property.cases = 1 + static_cast<int>(std::ranges::count(find_op(typical.op).inputs, true,
                                                           &TensorSpec::differentiable));
  property.generate = [generate = typical.generate, block](Draw& draw) {
    Case c = generate(draw);
    const Signature signature = validate(c);
    use_views(c, signature, draw);
    reorder(c, signature, draw);
    c.launch.block = draw.number() % 2 == 0 ? block : 0;
    c.launch.grid = draw.number() % 2 == 0 ? 2 : 0;
    // The first case wants every gradient, and each later one goes without another.
    if (!c.seeds) return c;
    c.wants.emplace();
    for (int64_t turn = 0; const auto& gradient : signature.grads) {
      if (++turn != draw.number() % (std::ssize(signature.grads) + 1))
        c.wants->insert(gradient.first);
    }
    return c;
  };
  return property;
}

Property in_general_form(const Property& plain, int block) {
  Property property = plain;
  property.name += "-general";
  property.needs = {.buffers = true, .launch = true};
  property.cases = std::max(plain.cases, 2);
  property.generate = [generate = plain.generate, block](Draw& draw) {
    Case c = generate(draw);
    c.launch.block = block;
    c.launch.grid = 2;
    if (draw.number() % 2 == 1) return c;
    // Priors of zero give the gradients strides, and leave their bounds as tight.
    if (c.seeds) {
      for (const auto& [name, type] : validate(c).grads)
        c.initial_grads[name] = Tensor::zeros(type.dtype, type.shape);
    }
    make_views(c, draw, true);
    return c;
  };
  return property;
}

void Catalogue::add_laws(const Property& typical, const std::vector<int>& blocks) {
  const Op& op = find_op(typical.op);
  const auto law = [&](const char* name, bool forward, Capabilities needs, int least_cases,
                       Change change) {
    if (!forward && !(op.has_adjoint() && typical.adjoint)) return;
    Property property = typical;
    property.suite = "laws";
    property.name = name;
    property.forward = forward && typical.forward;
    property.needs = needs;
    property.cases = std::max(typical.cases, least_cases);
    property.generate = [generate = typical.generate, change = std::move(change)](Draw& draw) {
      Case c = generate(draw);
      change(c, validate(c), draw);
      return c;
    };
    add(std::move(property));
  };
  const auto reshape = [blocks](Case& c, const Signature&, Draw& draw) {
    c.launch.block =
        blocks[(draw.number() + draw.integer(0, std::ssize(blocks) - 1)) % blocks.size()];
    c.launch.grid = draw.number() % 3 == 1 ? draw.pick({1, 2, 3}) : 0;
    // The narrowest launch makes each thread go round its loop, even in a small case.
    if (draw.number() % 3 == 0) {
      c.launch.block = std::ranges::min(blocks);
      c.launch.grid = draw.number() % 2 == 0 ? 2 : 1;
    }
  };
  const int subsets = 1 << std::ranges::count(op.inputs, true, &TensorSpec::differentiable);

  law("accumulate", false, {.buffers = true}, 1, add_priors);
  law("subsets", false, {}, subsets, want_subset);
  law("zero-seed", false, {}, 2, zero_seeds);
  law("views", true, {.buffers = true}, 2, use_views);
  law("launch-shape", true, {.launch = true}, 4, reshape);
  law("schedule", true, {.launch = true}, 1, reorder);
}

}  // namespace adjudge::properties
