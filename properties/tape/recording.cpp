#include "properties/tape/recording.hpp"

#include <fmt/format.h>

#include <array>
#include <mutex>

#include "core/io/case_json.hpp"
#include "core/io/profile_json.hpp"
#include "core/io/tensor_json.hpp"
#include "core/model/registry.hpp"
#include "core/ops/op.hpp"

namespace adjudge::properties::tape {

// A recording may come from anywhere, so all that it points to is checked as it is read.

void json_fields(JsonFields& field, View& view) {
  constexpr int64_t kLongestStride = int64_t{1} << 31;
  field.required("name", view.name);
  field.required("array", view.array);
  field.required("dtype", view.dtype);
  field.required("shape", view.shape, Within{0, INT32_MAX});
  field.required("strides", view.strides, Within{-kLongestStride, kLongestStride});
  field.required("rank", view.rank, Within{0, std::ssize(view.shape)});
  field.optional("address", view.address);
  field.optional("gradient", view.gradient);
  field.optional("may_write", view.may_write);
  field.optional("is_constant", view.is_constant);
  field.optional("retains", view.retains);
}

void json_fields(JsonFields& field, Kernel& kernel) {
  field.required("params", kernel.params);
  field.required("has_backward", kernel.has_backward);
  field.optional("custom", kernel.custom);
  field.optional("no_adjoint", kernel.no_adjoint);
  field.optional("unspelled", kernel.unspelled);
}

void read_json(const JsonNode& node, Changes& changes, const Recording& whole) {
  const std::vector<int64_t> numbers = node.as<std::vector<int64_t>>();
  for (size_t i = 0; i + 2 < numbers.size(); i += 3) {
    const Change& change = changes.emplace_back(numbers[i], numbers[i + 1], numbers[i + 2]);
    if (change.address + change.size > whole.image ||
        change.source + change.size > whole.data.count())
      node.fail("a change lies outside the memory");
  }
}

void read_json(const JsonNode& node, Backward& backward, const Recording& whole) {
  node.at("changes").read(backward.changes, whole);
  node.at("has_run").read(backward.has_run);
  node.at("rebound").read(backward.rebound);
  for (const JsonNode& item : node.at("windows").items()) {
    Window& window = backward.windows.emplace_back();
    window.tasks = {item.at("begin").as<int64_t>(), item.at("end").as<int64_t>()};
    item.at("before").read(window.before, whole);
    item.at("after").read(window.after, whole);
  }
}

namespace {

View view_from(const JsonNode& node, const Recording& whole) {
  const auto view = node.as<View>();
  if (view.strides.size() != view.shape.size() || view.shape.size() > 8 || view.dtype > DType::f64)
    node.fail("this is no view of real numbers");
  if (view.count() == 0) return view;
  double reach = 0;
  for (size_t axis = 0; axis < view.shape.size(); ++axis)
    reach += std::abs(static_cast<double>(view.strides[axis]) * (view.shape[axis] - 1.0));
  const auto is_within = [&](Address start, int64_t limit) {
    const Range span = view.span();
    return span.begin - view.address + start >= 0 && span.end - view.address + start <= limit;
  };
  if (reach > 0x1p53 ||
      !is_within(view.address, view.is_constant ? whole.data.count() : whole.image) ||
      (view.gradient >= 0 && !is_within(view.gradient, whole.image)))
    node.fail("the view lies outside the memory");
  return view;
}

std::vector<View> chosen_views(const JsonNode& indices, const std::vector<View>& all) {
  std::vector<View> views;
  for (const JsonNode& index : indices.items())
    views.push_back(all[index.integer(0, std::ssize(all) - 1)]);
  return views;
}

Step step_from(const JsonNode& node, const Recording& whole, const std::vector<View>& views) {
  const auto take = [&](std::string_view key, auto& member, const auto&... context) {
    if (const std::optional<JsonNode> found = node.find(key)) found->read(member, context...);
  };
  Step step{.kind = static_cast<Step::Kind>(
                node.at("kind").choice({"launch", "copy", "fill", "func", "host", "native"})),
            .name = node.at("name").text(),
            .place = node.at("place").text(),
            .on_tape = node.at("on_tape").flag(),
            .views = chosen_views(node.at("views"), views)};
  take("changes", step.changes, whole);
  take("backward", step.backward, whole);
  take("problem", step.problem);
  take("from_host", step.from_host);
  const size_t half = step.views.size() / 2;
  for (size_t i = 0; step.is(Step::Kind::copy) && i < half; ++i) {
    const auto form = [](const View& view) { return std::tie(view.dtype, view.shape); };
    if (form(step.views[i]) != form(step.views[half + i])) node.fail("its two sides differ");
  }
  if (!step.is(Step::Kind::launch)) return step;
  step.kernel = node.at("kernel").integer(0, std::ssize(whole.kernels) - 1);
  node.at("dim").read(step.dim);
  take("number", step.number);
  take("params", step.params);
  take("profile", step.profile);
  take("block", step.block, Within{1, 1024});
  take("asked_block", step.asked_block, Within{1, 1024});
  take("tiled", step.tiled);
  take("has_gradients", step.has_gradients);
  return step;
}

}  // namespace

Address View::address_of(int64_t scalar) const {
  Address at = address;
  for (size_t axis = shape.size(); axis-- > 0; scalar /= shape[axis])
    at += scalar % shape[axis] * strides[axis];
  return at;
}

Range View::span() const {
  if (count() == 0) return {};
  Range span{address, address + static_cast<int64_t>(size_of(dtype))};
  for (size_t axis = 0; axis < shape.size(); ++axis)
    (strides[axis] < 0 ? span.begin : span.end) += strides[axis] * (shape[axis] - 1);
  return span;
}

bool View::is_dense() const {
  auto stride = static_cast<int64_t>(size_of(dtype));
  for (size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
    if (shape[axis] > 1 && strides[axis] != stride) return false;
  }
  return true;
}

std::string Step::text() const {
  const std::string what = is(Kind::launch) ? fmt::format("the launch of '{}'", name)
                           : is(Kind::func) ? fmt::format("tape.record_func({})", name)
                           : is(Kind::fill) ? "the fill"
                                            : name;
  return place.empty() ? what : fmt::format("{} at {}", what, place);
}

Recording::Recording(const Case& c) : data(c.input("memory")) {
  const JsonNode root = JsonNode::parse(c.params.text("recording"));
  image = root.at("image").integer(0, data.count());
  root.at("regions").read(regions, Within{0, image});
  if (!std::ranges::is_sorted(regions)) root.at("regions").fail("expected a sorted list");
  root.at("kernels").read(kernels);
  std::vector<View> views;
  for (const JsonNode& node : root.at("views").items()) views.push_back(view_from(node, *this));
  for (const JsonNode& node : root.at("steps").items())
    steps.push_back(step_from(node, *this, views));
  end = root.at("end").integer(0, std::ssize(steps));
  if (const std::optional<JsonNode> found = root.find("number")) found->read(number);
  place = root.at("place").text();
  leftovers = chosen_views(root.at("leftovers"), views);
}

void register_op() {
  static std::once_flag once;
  std::call_once(once, [] {
    const auto signature = [](const Case& c) {
      require_dtype(c, "memory", {DType::u8});
      require_shape(c, "memory", {-1}, "[bytes]");
      if (c.input("memory").is_lazy() || !c.input("memory").is_contiguous())
        throw InputError("input 'memory' must be dense");
      return Signature();
    };
    Registry<Op>::add(std::string(kOp), {.name = std::string(kOp),
                                         .summary = "A recorded tape, and its backward pass",
                                         .params = {{.name = "recording"}},
                                         .inputs = {{"memory", "[bytes] u8"}},
                                         .signature = signature,
                                         .variant_name = [](const Case&) { return "recorded"; }});
  });
}

}  // namespace adjudge::properties::tape
