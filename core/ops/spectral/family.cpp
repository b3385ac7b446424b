#include <fmt/format.h>

#include <algorithm>

#include "core/model/error.hpp"
#include "core/ops/op.hpp"
#include "core/ops/spectral/options.hpp"

namespace adjudge::spectral {
namespace {

/// The most coefficients, and the most numbers of one result that windows may select.
constexpr int64_t kMaxListed = int64_t{1} << 20;
/// The most numbers of one result that is judged in full.
constexpr int64_t kMaxResult = int64_t{1} << 27;

TensorType status_type() { return {DType::i32, {1}}; }

/// How many of `items` the case's windows select: all of them if it has none.
int64_t selected_items(const Case& c, int64_t items) {
  if (c.launch.windows.empty()) return items;
  if (c.launch.windows.back().end > items) {
    throw InputError(fmt::format("launch.windows reach {}, but the case has only {} items",
                                 c.launch.windows.back().end, items));
  }
  int64_t selected = 0;
  for (const Range& window : c.launch.windows) selected += window.end - window.begin;
  return selected;
}

void check_size(const Case& c, const Options& options, const Sizes& sizes) {
  const int64_t materials = std::max<int64_t>(sizes.materials, 1);
  const int64_t energies = std::max<int64_t>(sizes.energies, 1);
  if (materials > kMaxListed / energies) {
    throw InputError(fmt::format("input 'coefficients' has shape {}; the limit is 2^20 numbers",
                                 to_string(c.input("coefficients").shape())));
  }
  const bool per_energy = options.bins || options.pixel_weights || options.pixel_response;
  const int64_t rows = std::max(materials, per_energy ? energies : 1);
  const int64_t selected = selected_items(c, sizes.pixels);
  const bool windowed = !c.launch.windows.empty();
  if (windowed && selected > kMaxListed / rows) {
    throw InputError(fmt::format("launch.windows select {} pixels; the limit for this case is {}",
                                 selected, kMaxListed / rows));
  }
  const int64_t limit = std::min(kMaxTerms / energies, kMaxResult / rows);
  if ((windowed && has_lazy_pixels(c) ? selected : sizes.pixels) > limit) {
    throw InputError(
        fmt::format("input 'paths' has {} pixels, but at most {} can be judged in full; make the "
                    "per-pixel tensors lazy and choose pixels with launch.windows",
                    sizes.pixels, limit));
  }
}

Signature beam_signature(const Case& c) {
  require_dtype(c, "paths", {DType::f32, DType::f64});
  require_shape(c, "paths", {-1, -1}, "[M,P]");
  require_dtype(c, "coefficients", {DType::f32});
  require_shape(c, "coefficients", {c.input("paths").extent(0), -1}, "[M,K]");
  const Options options = options_of(c);
  const Sizes sizes = sizes_of(c);
  const Shape by_bin{sizes.energies, sizes.pixels};

  Signature signature{
      .outputs = {{"out", {options.path_type(), options.bins ? by_bin : Shape{sizes.pixels}}},
                  {"status", status_type()}},
      .grads = {
          {"paths", {options.path_type(), c.input("paths").shape()}},
          {"coefficients", {options.shared_gradient_type(), c.input("coefficients").shape()}}}};
  for (const char* name : {"weights", "response"}) {
    const bool per_pixel = c.input(name).rank() > 1;
    require_dtype(c, name, {DType::f32});
    require_shape(c, name, per_pixel ? by_bin : Shape{sizes.energies}, "[K] or [K,P]");
    signature.grads[name] = {per_pixel ? DType::f32 : options.shared_gradient_type(),
                             c.input(name).shape()};
  }
  check_size(c, options, sizes);
  return signature;
}

Signature validate_signature(const Case& c) {
  require_dtype(c, "values", {DType::f32, DType::f64});
  const Tensor& values = c.input("values");
  const int64_t selected = selected_items(c, values.count());
  if ((values.is_lazy() ? selected : values.count()) > kMaxTerms) {
    throw InputError(fmt::format(
        "input 'values' has {} numbers, but at most 2^28 can be judged in full; make it lazy and "
        "choose some with launch.windows",
        values.count()));
  }
  return {.outputs = {{"status", status_type()}}};
}

Op beam_op(std::string_view name, const char* summary, const char* out) {
  return {
      .name = std::string(name),
      .summary = summary,
      .params = {{.name = "shared_grads_f64", .fallback = false}},
      .inputs = {{"paths", "[M,P] f32 (narrow mode) or f64 (wide mode)", true},
                 {"coefficients", "[M,K] f32", true},
                 {"weights", "[K] or [K,P] f32", true},
                 {"response", "[K] or [K,P] f32", true}},
      .outputs = {{"out", out, true},
                  {"status", "[1] i32: 2 if a stored value is not finite, 4 if range was lost"}},
      .signature = beam_signature,
      .variant_name = [](const Case& c) { return options_of(c).name(); },
  };
}

}  // namespace

Rule rule_of(const Case& c) {
  return static_cast<Rule>(std::ranges::find(kRuleNames, c.params.text("rule")) -
                           kRuleNames.begin());
}

std::string Options::name() const {
  const auto layout = [](bool per_pixel) { return per_pixel ? "pixel" : "shared"; };
  return fmt::format("{}.{}-{}{}", wide ? "wide" : "narrow", layout(pixel_weights),
                     layout(pixel_response), shared_grads_f64 ? ".f64-grads" : "");
}

Case Options::blank_case() const {
  return {.op = std::string(op()), .params = {{"shared_grads_f64", shared_grads_f64}}};
}

Options options_of(const Case& c) {
  return {.bins = c.op == kBinCounts,
          .wide = c.input("paths").dtype() == DType::f64,
          .pixel_weights = c.input("weights").rank() > 1,
          .pixel_response = c.input("response").rank() > 1,
          .shared_grads_f64 = c.params.flag("shared_grads_f64")};
}

Sizes sizes_of(const Case& c) {
  const Tensor& paths = c.input("paths");
  return {paths.extent(0), c.input("coefficients").extent(1), paths.extent(1)};
}

bool has_lazy_pixels(const Case& c) {
  const auto alike = [&](const char* name) {
    return c.input(name).rank() < 2 || c.input(name).is_lazy();
  };
  return alike("paths") && alike("weights") && alike("response") &&
         (c.seed("out") == nullptr || c.seed("out")->is_lazy());
}

void add_ops(std::vector<Op>& ops) {
  ops.push_back(beam_op(kSignal, "Sums an X-ray beam's energies after they cross materials",
                        "[P] in the type of paths"));
  ops.push_back(beam_op(kBinCounts, "Counts an X-ray beam's photons in each energy bin",
                        "[K,P] in the type of paths"));
  ops.push_back({
      .name = std::string(kValidate),
      .summary = "Checks that values are finite, not negative, or probabilities",
      .params = {{.name = "rule", .choices = {kRuleNames.begin(), kRuleNames.end()}}},
      .inputs = {{"values", "any shape, f32 or f64"}},
      .outputs = {{"status", "[1] i32: 1 if a value breaks the rule"}},
      .signature = validate_signature,
      .variant_name =
          [](const Case& c) {
            return fmt::format("{}.{}", name_of(c.input("values").dtype()), c.params.text("rule"));
          },
  });
}

}  // namespace adjudge::spectral
