// How a case names one launch of a kernel from a Python source file. See docs/programs.md.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/case.hpp"
#include "core/ops/program/objects.hpp"
#include "core/ops/texture/mipmap.hpp"

namespace adjudge::program {

inline constexpr std::string_view kRun = "program.run";

/// How a texture argument is sampled. The words are those of texture.sample.
struct Sampler {
  std::string filter;
  Params::Words address;  ///< One an axis.
  bool normalized = false;
  texture::Mipmap mipmap;
};

struct Options {
  std::string kernel;  ///< The function's own name, or `factory.name`.
  Shape dim;           ///< 1 to 4 extents. A coordinate is an i32, so each is at most 2^31.
  /// Above 0, each point of `dim` is a block of this many threads that share tiles.
  int tile_block = 0;
  /// Instead each point is a thread, and each `tile_block` of them in turn make a block.
  bool is_plain_launch = false;
  /// A factory's arguments, or replaced constants: a Python expression by name.
  std::map<std::string, std::string> binds;
  std::vector<std::string> outputs;         ///< The arrays whose final contents are results.
  std::vector<std::string> differentiable;  ///< The arrays that have gradients.
  std::map<std::string, Sampler> samplers;  ///< By texture argument.
  Objects objects;

  bool is_output(std::string_view name) const;
  /// What windows count: the blocks if there is a `tile_block`, and else the threads.
  int64_t points() const;
};

/// Of a validated case.
Options options_of(const Case& c);

/// Single params, of a case that may lack the others. These throw InputError.
Shape dim_of(const Params& params);
/// A list of NAME=VALUE; empty if the param is absent.
std::map<std::string, std::string> settings_of(const Params& params, std::string_view name);

}  // namespace adjudge::program
