// Runs a few lines of PTX for a test.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <cstring>

#include "device/emulator/emulator.hpp"

namespace adjudge::emulator {

using Words = std::vector<uint32_t>;

/// A kernel `k(data)` around `body`, whose first line is line 1 of k.cu. It starts with `tid` and
/// `bid` set, `data` pointing to the buffer and `mine` to the thread's own word of it, and with
/// `smem` and `slot` likewise in 4096 bytes of shared memory. It has registers p0-7, h0-7 (16
/// bits), r0-31 and d0-7 (64 bits).
inline std::string kernel_around(const std::string& body, const std::string& before = "") {
  std::string text =
      ".version 9.0 .target sm_80 .address_size 64 .file 1 \"dir/k.cu\" " + before + R"(
      .entry k(.param .u64 arg) {
      .reg .pred p<8>; .reg .b16 h<8>; .reg .b32 r<32>, tid, bid, smem, slot; .reg .b64 d<8>, data, mine;
      .shared .align 16 .b8 tile[4096];
      ld.param.u64 data, [arg]; mov.u32 tid, %tid.x; mov.u32 bid, %ctaid.x;
      mad.lo.u32 slot, bid, %ntid.x, tid; mad.wide.u32 mine, slot, 4, data;
      mov.u32 smem, tile; mad.lo.u32 slot, tid, 4, smem;
      .loc 1 1 0 )";
  int line = 1;
  for (const char c : body)
    text += c == '\n' ? "\n.loc 1 " + std::to_string(++line) + " 0 " : std::string{c};
  return text + "\n}";
}

struct Ran : Result {
  Words data;

  std::vector<std::string> texts() const {
    std::vector<std::string> all(findings.size());
    std::ranges::transform(findings, all.begin(), &Finding::text);
    return all;
  }
};

inline void PrintTo(const Finding& finding, std::ostream* out) { *out << finding.text; }  // NOLINT

struct Rig {
  Ran run(const std::string& body, Words data = {}) {
    if (data.empty()) data.resize(size_t{threads} * blocks);
    const uint64_t address = machine.allocate(4 * data.size(), "data");
    if (initialised) machine.write(address, std::as_bytes(std::span(data)));
    Ran ran{run_at(body, address), data};
    machine.read(address, std::as_writable_bytes(std::span(ran.data)));
    return ran;
  }

  Result run_at(const std::string& body, uint64_t address) {
    std::vector<std::byte> argument(sizeof address);
    std::memcpy(argument.data(), &address, sizeof address);
    launch.entry = "k";
    launch.grid = {blocks, 1, 1};
    launch.block = {threads, 1, 1};
    launch.arguments = {&argument, 1};
    return machine.launch(Module(kernel_around(body, before)), launch);
  }

  /// The buffer after a run that must have no finding.
  Words clean(const std::string& body, Words data = {}) {
    const Ran ran = run(body, std::move(data));
    EXPECT_THAT(ran.findings, testing::IsEmpty()) << body;
    EXPECT_EQ(ran.unfinished, "") << body;
    return ran.data;
  }

  /// The one finding of a run.
  std::string finding(const std::string& body, Words data = {}) {
    const Ran ran = run(body, std::move(data));
    EXPECT_THAT(ran.findings, testing::SizeIs(1)) << body;
    return ran.findings.empty() ? "" : ran.findings[0].text;
  }

  /// The one note of a run that must have no finding.
  std::string note(const std::string& body, Words data = {}) {
    const Ran ran = run(body, std::move(data));
    EXPECT_THAT(ran.findings, testing::IsEmpty()) << body;
    EXPECT_THAT(ran.notes, testing::SizeIs(1)) << body;
    return ran.notes.empty() ? "" : ran.notes[0].text;
  }

  uint32_t threads = 1;
  uint32_t blocks = 1;
  std::string before;  ///< Functions and variables.
  bool initialised = true;
  Launch launch;
  Machine machine;
};

/// `count` words, each `value(index)`.
template <class Value>
Words words(uint32_t count, Value value) {
  Words all;
  for (uint32_t i = 0; i < count; ++i) all.push_back(value(i));
  return all;
}

}  // namespace adjudge::emulator
