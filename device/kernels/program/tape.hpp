// Records launches, runs them backward, and notices a write that would corrupt that. Host code: it
// compares addresses and never follows them, so they may be a GPU's.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "arguments.hpp"

namespace adjudge::kernels::program {

/// A kernel reads or writes the array at `offset` in its struct of arguments.
struct ArrayUse {
  std::string array;
  std::string place;  ///< "a.py:7"
  size_t offset;
  int rank;
  int element_bytes;
};

/// What the compiler found out about a kernel's arrays.
struct Footprint {
  std::string kernel;
  std::vector<ArrayUse> reads;
  std::vector<ArrayUse> writes;
  /// A read, and a write that may follow it within one launch.
  std::vector<std::pair<ArrayUse, ArrayUse>> sequences;
};

/// One thread uses it at a time.
class Tape {
 public:
  /// Notes a launch that has run. `adjoint` runs it backward, and is empty if it is to be skipped.
  void record(const Footprint& footprint, const void* arguments, std::function<void()> adjoint) {
    for (const ArrayUse& write : footprint.writes) {
      if (const std::string* read = read_within(span_of(write, arguments)))
        warn(footprint, write, *read);
    }
    for (const auto& [read, write] : footprint.sequences) {
      if (overlap(span_of(read, arguments), span_of(write, arguments)))
        warn(footprint, write, reading(footprint, read));
    }
    for (const ArrayUse& read : footprint.reads) {
      const Span span = span_of(read, arguments);
      reads_.emplace(span, reading(footprint, read));
      longest_read_ = std::max(longest_read_, span.second - span.first);
    }
    if (adjoint) adjoints_.push_back(std::move(adjoint));
  }

  /// Runs the adjoints, last first. The gradients of the results must hold their seeds.
  void backward() const {
    for (size_t i = adjoints_.size(); i-- > 0;) adjoints_[i]();
  }

  /// One for each place that wrote to memory after a recorded launch had read it.
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  /// From an array's lowest byte to just past its highest.
  using Span = std::pair<std::uintptr_t, std::uintptr_t>;

  static Span span_of(const ArrayUse& use, const void* arguments) {
    Layout layout{};
    std::memcpy(&layout, static_cast<const char*>(arguments) + use.offset, sizeof layout);
    const auto origin = reinterpret_cast<std::uintptr_t>(layout.data);
    Span span{origin, origin + use.element_bytes};
    for (int axis = 0; axis < use.rank; ++axis) {
      if (layout.shape[axis] == 0) return {};
      const long long reach = (layout.shape[axis] - 1) * layout.strides[axis];
      (reach < 0 ? span.first : span.second) += reach;
    }
    return span;
  }

  static bool overlap(Span a, Span b) { return a.first < b.second && b.first < a.second; }

  static std::string reading(const Footprint& footprint, const ArrayUse& read) {
    return "'" + footprint.kernel + "' read it as '" + read.array + "' at " + read.place;
  }

  const std::string* read_within(Span written) const {
    auto read = reads_.lower_bound({written.first - std::min(written.first, longest_read_), 0});
    for (; read != reads_.end() && read->first.first < written.second; ++read) {
      if (overlap(read->first, written)) return &read->second;
    }
    return nullptr;
  }

  void warn(const Footprint& footprint, const ArrayUse& write, const std::string& read) {
    const std::string what =
        write.place + ": warning: in '" + footprint.kernel + "': the array '" + write.array + "'";
    if (warned_.insert(what).second)
      warnings_.push_back(what + " is written after " + read + ", which corrupts the reverse pass");
  }

  std::vector<std::function<void()>> adjoints_;
  std::map<Span, std::string> reads_;
  std::uintptr_t longest_read_ = 0;
  std::set<std::string> warned_;
  std::vector<std::string> warnings_;
};

}  // namespace adjudge::kernels::program
