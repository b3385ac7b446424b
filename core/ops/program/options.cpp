#include "core/ops/program/options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <functional>
#include <numeric>

#include "core/model/error.hpp"
#include "core/ops/texture/options.hpp"

namespace adjudge::program {
namespace {

Params::Words split(std::string_view text) {
  Params::Words words;
  for (size_t begin = 0; begin <= text.size();) {
    const size_t end = std::min(text.find(',', begin), text.size());
    words.emplace_back(text.substr(begin, end - begin));
    begin = end + 1;
  }
  return words;
}

Sampler sampler_of(const std::string& name, const std::string& text) {
  Params::Words words = split(text);
  Sampler sampler{.filter = words.front()};
  for (int levels = 0; levels <= 16 && words.size() > 1; ++levels) {
    for (const std::string_view filter : {"closest", "linear"}) {
      if (words.back() == fmt::format("mip-{}:{}", filter, levels))
        sampler.mipmap = {levels, filter == "linear"};
    }
  }
  if (sampler.mipmap.levels != 1) words.pop_back();
  sampler.normalized = words.back() == "normalized";
  if (sampler.normalized) words.pop_back();
  if (!words.empty()) sampler.address.assign(words.begin() + 1, words.end());
  const auto known = [](const std::string& mode) {
    return std::ranges::count(texture::kAddressNames, mode) > 0;
  };
  if ((sampler.filter != "closest" && sampler.filter != "linear") || sampler.address.empty() ||
      !std::ranges::all_of(sampler.address, known) ||
      (sampler.mipmap.levels != 1 && !sampler.normalized)) {
    throw InputError(fmt::format(
        "the sampler of '{}' is '{}'; expected closest or linear, then for each axis wrap, clamp, "
        "mirror or border, and perhaps normalized, all parted by commas; after normalized, "
        "mip-closest:N or mip-linear:N gives it N levels, from 2 to 16, or with 0 all",
        name, text));
  }
  return sampler;
}

}  // namespace

Shape dim_of(const Params& params) {
  const Params::Value& value = params.all().at("dim");
  const auto* one = std::get_if<int64_t>(&value);
  const auto* text = std::get_if<std::string>(&value);
  const Params::Words words = one != nullptr    ? Params::Words{std::to_string(*one)}
                              : text != nullptr ? split(*text)
                                                : params.words("dim");
  Shape dim;
  for (const std::string& word : words) {
    const char* end = word.data() + word.size();
    const auto [stop, error] = std::from_chars(word.data(), end, dim.emplace_back());
    if (stop != end || error != std::errc() || dim.back() < 0) {
      throw InputError(fmt::format("param 'dim' has '{}', which is not an extent", word));
    }
  }
  if (dim.empty() || dim.size() > 4) {
    throw InputError(fmt::format("param 'dim' has {} extents; a launch has 1 to 4", dim.size()));
  }
  return dim;
}

std::map<std::string, std::string> settings_of(const Params& params, std::string_view name) {
  std::map<std::string, std::string> settings;
  for (const std::string& word : params.has(name) ? params.words(name) : Params::Words()) {
    const size_t equals = word.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == word.size()) {
      throw InputError(fmt::format("'{}' has '{}'; expected NAME=VALUE", name, word));
    }
    settings[word.substr(0, equals)] = word.substr(equals + 1);
  }
  return settings;
}

bool Options::is_output(std::string_view name) const {
  return std::ranges::count(outputs, name) > 0;
}

int64_t Options::points() const {
  const int64_t each = is_plain_launch ? tile_block : 1;
  return (std::reduce(dim.begin(), dim.end(), int64_t{1}, std::multiplies()) + each - 1) / each;
}

Options options_of(const Case& c) {
  const Params& params = c.params;
  const int64_t tile_block = params.has("tile_block") ? params.integer("tile_block") : 0;
  if (tile_block < 0 || tile_block > 1024) {
    throw InputError(
        fmt::format("param 'tile_block' is {}; a block has 1 to 1024 threads", tile_block));
  }
  Options options{.kernel = params.text("kernel"),
                  .dim = dim_of(params),
                  .tile_block = static_cast<int>(tile_block),
                  .is_plain_launch =
                      tile_block > 0 && params.has("plain_launch") && params.flag("plain_launch"),
                  .binds = settings_of(params, "bind"),
                  .outputs = params.words("outputs"),
                  .differentiable = params.words("differentiable")};
  for (const auto& [name, text] : settings_of(params, "samplers")) {
    options.samplers[name] = sampler_of(name, text);
  }
  options.objects = objects_of(c);
  return options;
}

}  // namespace adjudge::program
