#include <array>

#include "core/ops/op.hpp"
#include "properties/suites/tile/moves/suites.hpp"
#include "properties/suites/tile/suites.hpp"

namespace adjudge::properties::tile {
namespace {

/// The matrices of `tensor` as the last of `batches`, after others that hold NaN.
Tensor at_the_end(const Tensor& tensor, int64_t batches) {
  Shape shape = tensor.shape();
  shape.front() = batches;
  Tensor lazy = Tensor::lazy_from_bytes(tensor.dtype(), shape, poison(tensor.dtype()));
  for (int64_t element = 0; element < tensor.count(); ++element) {
    lazy.set_element_bytes(lazy.count() - tensor.count() + element, tensor.element_bytes(element));
  }
  return lazy;
}

}  // namespace

void add_far(Catalogue& catalogue, Property small, const std::string& anchor) {
  small.suite = "far";
  if (small.name.empty()) small.name = "index";
  small.cases = 3;
  small.needs = {.buffers = true, .launch = true};
  small.generate = [generate = small.generate, anchor](Draw& draw) {
    Case c = generate(draw);
    const Tensor& tensor = c.input(anchor);
    const int64_t two_gib = (int64_t{1} << 31) / static_cast<int64_t>(size_of(tensor.dtype()));
    const std::array marks{two_gib, 2 * two_gib, int64_t{1} << 31};
    // The first matrix holds the mark, and the second lies past it.
    const int64_t batches = marks.at(draw.number() % marks.size()) / (tensor.count() / 2) + 2;
    for (TensorMap* tensors : {&c.inputs, &*c.seeds}) {
      for (auto& [name, each] : *tensors) {
        if (name != "alpha" && name != "beta") each = at_the_end(each, batches);
      }
    }
    c.launch.windows = {{batches - 2, batches}};
    return c;
  };
  catalogue.add(std::move(small));
}

void add_properties(Catalogue& catalogue) {
  add_matmul_boundary(catalogue);
  add_matmul(catalogue);
  add_systems(catalogue);
  add_pivoted(catalogue);
  add_transforms(catalogue);
  add_reductions(catalogue);
  add_moves(catalogue);
}

}  // namespace adjudge::properties::tile
