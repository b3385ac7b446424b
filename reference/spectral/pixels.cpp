#include "reference/spectral/pixels.hpp"

#include <algorithm>
#include <set>

#include "core/ops/spectral/options.hpp"

namespace adjudge::reference::spectral {

bool is_selected(const Case& c, int64_t item) {
  const std::vector<Range>& windows = c.launch.windows;
  const auto window = std::ranges::upper_bound(windows, item, {}, &Range::end);
  return windows.empty() || (window != windows.end() && window->begin <= item);
}

Pixels pixels_of(const Case& c) {
  const int64_t count = adjudge::spectral::sizes_of(c).pixels;
  Pixels pixels;
  if (c.launch.windows.empty() || !adjudge::spectral::has_lazy_pixels(c)) {
    for (int64_t pixel = 0; pixel < count; ++pixel)
      (is_selected(c, pixel) ? pixels.judged : pixels.others).push_back(pixel);
    return pixels;
  }
  for (const Range& window : c.launch.windows) {
    for (int64_t pixel = window.begin; pixel < window.end; ++pixel) pixels.judged.push_back(pixel);
  }
  std::set<int64_t> others;
  const auto add_patched = [&](const Tensor& tensor) {
    for (const auto& patch : tensor.patches()) {
      if (!is_selected(c, patch.first % count)) others.insert(patch.first % count);
    }
  };
  for (const char* name : {"paths", "weights", "response"}) {
    if (c.input(name).rank() == 2) add_patched(c.input(name));
  }
  if (const Tensor* seed = c.seed("out")) add_patched(*seed);
  int64_t plain = 0;
  while (is_selected(c, plain) || others.contains(plain)) ++plain;
  if (plain < count) others.insert(plain);
  pixels.others.assign(others.begin(), others.end());
  return pixels;
}

}  // namespace adjudge::reference::spectral
