// Which properties each configuration of the volume ops gets, and in which tier.
#include <algorithm>

#include "properties/suites/laws.hpp"
#include "properties/suites/variant_suites.hpp"
#include "properties/suites/volume/generators.hpp"

namespace adjudge::properties::volume {
namespace {

VariantSuites<Options> suites_of(Catalogue& catalogue, const Options& options,
                                 Tier tier = Tier::quick) {
  return {catalogue,
          options,
          {.op = options.op(),
           .variant = options.name(),
           .tier = tier,
           .adjoint = options.job != Job::store || !is_integer(options.type.dtype)}};
}

/// Every configuration gets the first suites, in `tier`, and the rest in `thorough`.
void add_configuration(Catalogue& catalogue, const Options& options, Tier tier, Tier thorough) {
  const VariantSuites first = suites_of(catalogue, options, tier);
  first.add("random", "typical", thorough == Tier::quick ? 8 : 4, typical);
  first.add("random", "junction", 3, junction);
  first.add("random", "far", thorough == Tier::quick ? 9 : 6, far);
  first.add("exact", "no-voxels", 1, no_voxels);
  if (options.linear) first.add("random", "spikes", 2, spikes);
  if (options.samples()) {
    first.add("exact", "dyadic", 2, dyadic);
    first.add("random", "edges", 3, edges);
  }
  // Each kernel has its own copy of every path, so one that waits for the other suites gets these.
  if (thorough == Tier::full) {
    catalogue.add(laws_at_once(first.cases_of(tour), 1));
    if (options.reads_array()) first.add("random", "crowded", 3, crowded);
  }
  // The kinds of index grid share a kernel, but not its paths.
  if (options.uses_indices()) first.add("random", "tour", 1, tour).tier = Tier::quick;
  if (options.kind == Kind::value) first.add("random", "levels", 1, levels).tier = Tier::quick;

  const VariantSuites rest = suites_of(catalogue, options, thorough);
  if (options.job != Job::lookup_index) rest.add("random", "scales", 3, scales);
  if (options.job != Job::lookup_index && !is_integer(options.type.dtype))
    rest.add("random", "non-finite", 3, non_finite);
  if (options.reads_array() && thorough != Tier::full) rest.add("random", "crowded", 3, crowded);
  catalogue.add_laws(rest.cases_of(typical, 3), {32, 1, 48, 64, 100, 256});
}

/// The quick tier runs every op on every type and mode. The kind of index grid is no template
/// argument, so there the kinds take turns, and so do the types that get every suite.
void add_sampling(Catalogue& catalogue, Job job) {
  const auto turn = static_cast<size_t>(job);
  for (size_t type = 0; type < nanovdb::kValueTypes.size(); ++type) {
    for (const bool linear : {false, true}) {
      Options options{job, nanovdb::kValueTypes[type], linear};
      if (linear && is_integer(options.type.dtype)) continue;
      // By op: f32x1, f32x3, f32x1 and f64x3 when linear, and otherwise f32x3, f64x1, f32x4 and
      // f32x1.
      const bool featured = type == (linear ? std::array<size_t, 4>{0, 1, 0, 4}
                                            : std::array<size_t, 4>{1, 3, 2, 0})[turn];
      const size_t kinds = options.reads_array() ? nanovdb::kKindNames.size() : 1;
      const size_t chosen = featured ? static_cast<size_t>(Kind::on_index) % kinds
                                     : (type + turn + (linear ? 2 : 0)) % kinds;
      for (size_t kind = 0; kind < kinds; ++kind) {
        options.kind = static_cast<Kind>(kind);
        // The soak tier adds the suites that vary only what the kinds have in common.
        add_configuration(catalogue, options, kind == chosen ? Tier::quick : Tier::full,
                          kind != chosen ? Tier::soak
                          : featured     ? Tier::quick
                                         : Tier::full);
      }
    }
  }
}

void add_wrong_types(Catalogue& catalogue) {
  for (const Job job : {Job::sample, Job::sample_grad, Job::lookup, Job::store}) {
    for (const ValueType type : nanovdb::kValueTypes) {
      const Options options{job, type, job == Job::sample_grad && !is_integer(type.dtype),
                            Kind::value, true};
      suites_of(catalogue, options).add("boundary", "wrong-type", 1, wrong_type);
    }
  }
}

void add_transform(Catalogue& catalogue, const Options& options) {
  const VariantSuites suites = suites_of(catalogue, options);
  suites.add("random", "typical", 8, typical_transform);
  suites.add("random", "extremes", 3, extreme_transform);
  suites.add("exact", "dyadic", 3, dyadic_transform);
  catalogue.add_laws(suites.cases_of(typical_transform), {32, 1, 48, 256});
}

std::vector<SharedAxis> shared_axes(const Case& c) {
  const Options job = adjudge::volume::job_of(c.op);
  const bool stores = job.job == Job::store;
  SharedAxis items{.inputs = {{job.items(), 0}, {"new_values", 0}}};
  SharedAxis voxels{.inputs = {{"ijk", 0}, {"values", 0}}};
  (stores && c.has_input("ijk") ? voxels : items).outputs = {{"out", 0}, {"grad", 0}};
  std::vector<SharedAxis> axes{items, {.inputs = {{"probes", 0}}, .outputs = {{"probed", 0}}}};
  if (const int64_t first = adjudge::volume::first_index(c); first == 0 && c.has_input("ijk")) {
    axes.push_back(voxels);
  } else if (first > 0 && c.has_input("values") && !c.input("values").is_lazy()) {
    // Cutting the rows that no voxel has moves the first index, and cutting others drops voxels.
    const auto follow = [](Case& cut, Range kept, int64_t /*extent*/) {
      const int64_t before = adjudge::volume::first_index(cut);
      std::vector<int64_t> rows;
      for (int64_t row = std::max(kept.begin, before); row < kept.end; ++row)
        rows.push_back(row - before);
      cut.inputs["ijk"] = cut.input("ijk").take(0, rows);
      cut.params.set("first_index", kept.end - kept.begin - std::ssize(rows));
    };
    axes.push_back({.inputs = {{"values", 0}}, .adjust = follow});
  }
  axes.push_back({.inputs = {{"tiles", 0}, {"tile_values", 0}}});
  return axes;
}

}  // namespace

void add_properties(Catalogue& catalogue) {
  add_boundary_cases(catalogue);
  add_wrong_types(catalogue);
  for (const std::string_view op : adjudge::volume::kOpNames) {
    const Options job = adjudge::volume::job_of(op);
    catalogue.shrinkers.emplace(op, shared_axes);
    if (job.samples()) {
      add_sampling(catalogue, job.job);
    } else if (job.transforms()) {
      for (const DType dtype : {DType::f32, DType::f64})
        add_transform(catalogue, {job.job, {dtype, 3}});
    } else if (job.job == Job::lookup_index) {
      for (size_t kind = 0; kind < nanovdb::kKindNames.size(); ++kind)
        add_configuration(catalogue, {job.job, {}, false, static_cast<Kind>(kind)}, Tier::quick,
                          Tier::quick);
    } else {
      for (const ValueType type : nanovdb::kValueTypes) {
        const bool featured = type == ValueType{DType::f32, 4} || type.dtype == DType::i64;
        add_configuration(catalogue, {job.job, type}, Tier::quick,
                          featured ? Tier::quick : Tier::full);
      }
    }
  }
}

}  // namespace adjudge::properties::volume
