// The emulator as a Device.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include "core/io/files.hpp"
#include "core/model/error.hpp"
#include "device/emulator/emulator.hpp"
#include "device/runtime/device.hpp"

namespace adjudge::device {
namespace {

/// Runs `action`, and gives the emulator's errors their meaning here.
template <class Action>
auto translated(Action action) {
  try {
    return action();
  } catch (const emulator::BeyondLimits& error) {
    throw CannotJudge(error.what());
  } catch (const emulator::Error& error) {
    throw InputError(error.what());
  }
}

emulator::TextureFormat::Texel texel_of(DType dtype) {
  constexpr DType kTexels[] = {DType::u8,  DType::i8,  DType::u16,
                               DType::i16, DType::f16, DType::f32};
  const auto* found = std::ranges::find(kTexels, dtype);
  if (found == std::end(kTexels)) {
    throw Unsupported("a texture cannot hold " + std::string(name_of(dtype)));
  }
  return emulator::TextureFormat::Texel(found - kTexels);
}

/// Even an empty kernel takes minutes for this many warps, and a mistyped grid would take years.
void require_an_end(const Launch& launch) {
  constexpr double kMostWarps = 0x1p28;
  double blocks = launch.blocks.empty() ? 1.0 * launch.grid.x * launch.grid.y * launch.grid.z : 0;
  for (const auto [begin, end] : launch.blocks) blocks += static_cast<double>(end - begin);
  const double warps =
      blocks * std::ceil(1.0 * launch.block.x * launch.block.y * launch.block.z / 32);
  // A shape that no GPU would launch has its own error.
  if (warps <= kMostWarps || launch.grid.y > UINT16_MAX || launch.grid.z > UINT16_MAX) return;
  throw CannotJudge(
      fmt::format("a launch of {:.3g} warps would not end on the emulator, whose limit is 2^28; "
                  "make the grid smaller",
                  warps));
}

struct EmulatorModule : Module {
  explicit EmulatorModule(const std::string& ptx) : decoded(ptx) {}
  emulator::Module decoded;
};

class EmulatorSession : public Session {
 public:
  explicit EmulatorSession(int architecture) : architecture_(architecture) {}

  Address allocate(size_t bytes, const std::string& label) override {
    return translated([&] { return machine_.allocate(bytes, label); });
  }

  Address allocate_filled(size_t bytes, std::span<const std::byte> pattern,
                          const std::string& label) override {
    return translated([&] { return machine_.allocate_filled(bytes, pattern, label); });
  }

  void free_buffers() override { machine_.free_buffers(); }

  void write(Address to, std::span<const std::byte> bytes) override {
    translated([&] { machine_.write(to, bytes); });
  }

  void read(Address from, std::span<std::byte> bytes) override {
    translated([&] { machine_.read(from, bytes); });
  }

  std::vector<Range> touched(Address buffer) override {
    std::vector<Range> ranges;
    for (const auto [begin, end] : translated([&] { return machine_.touched(buffer); })) {
      ranges.push_back({int64_t(begin), int64_t(end)});
    }
    return ranges;
  }

  void read_unwritten(Address from, std::span<uint8_t> marks) override {
    translated([&] { machine_.read_unwritten(from, marks); });
  }

  void mark_unwritten(Address from, std::span<const uint8_t> marks) override {
    translated([&] { machine_.mark_unwritten(from, marks); });
  }

  std::vector<Variable> variables(const Module& module) override {
    std::vector<Variable> all;
    for (auto& [name, address, bytes] : machine_.variables(decoded(module))) {
      all.push_back({std::move(name), address, bytes});
    }
    return all;
  }

  TextureHandle create_texture(const TextureDescription& description,
                               std::span<const std::byte> texels) override {
    emulator::TextureFormat format{.texel = texel_of(description.dtype),
                                   .channels = description.channels,
                                   .dims = description.dims,
                                   .size = description.size,
                                   .linear = description.linear,
                                   .normalized = description.normalized};
    for (size_t axis = 0; axis < format.address.size(); ++axis) {
      format.address[axis] = emulator::TextureFormat::Mode(description.address[axis]);
    }
    if (description.levels == 1)
      return translated([&] { return machine_.create_texture(format, texels); });
    format.blends_levels = description.blends_levels;
    format.max_level = static_cast<float>(description.levels - 1);
    emulator::TextureMemory memory{.kind = emulator::TextureMemory::Kind::mipmap};
    Address next = allocate(texels.size(), "mipmap");
    write(next, texels);
    for (int level = 0; level < description.levels; next += description.bytes_of_level(level++))
      memory.levels.push_back(next);
    return translated([&] { return machine_.bind_texture(format, memory); });
  }

  LaunchResult launch(const Module& module, const Launch& launch) override {
    require_an_end(launch);
    emulator::Launch request{.entry = launch.entry,
                             .grid = {launch.grid.x, launch.grid.y, launch.grid.z},
                             .block = {launch.block.x, launch.block.y, launch.block.z},
                             .shared_bytes = launch.shared_bytes,
                             .arguments = launch.arguments,
                             .architecture = architecture_,
                             .checks = launch.checks,
                             .fuse = launch.fuse,
                             .count = launch.count,
                             .schedule = launch.schedule};
    request.budget_is_enough = launch.budget != 0;
    if (launch.work_limit != 0) request.budget = launch.work_limit;
    if (launch.budget != 0) request.budget = launch.budget;
    for (const auto [begin, end] : launch.blocks) {
      request.blocks.push_back(
          {uint64_t(std::max<int64_t>(begin, 0)), uint64_t(std::max<int64_t>(end, 0))});
    }
    emulator::Result result = translated([&] { return machine_.launch(decoded(module), request); });
    // As on a GPU, what the kernel printed appears when it ends.
    if (launch.prints && !result.printed.empty())
      std::fwrite(result.printed.data(), 1, result.printed.size(), stdout);
    if (!result.unfinished.empty() && result.findings.empty()) throw Unfinished(result.unfinished);
    const auto [instructions, sectors, bank_conflicts, busiest_block] = result.counts;
    LaunchResult launched{.counts = {instructions, sectors, bank_conflicts, busiest_block},
                          .lines = std::move(result.lines),
                          .stopped = result.stopped,
                          .unfinished = std::move(result.unfinished),
                          .printed = std::move(result.printed)};
    for (auto& [kind, place, text] : result.findings) {
      launched.findings.push_back(std::move(text));
      launched.keys.push_back({std::move(kind), std::move(place)});
    }
    for (emulator::Finding& note : result.notes) launched.notes.push_back(std::move(note.text));
    return launched;
  }

 private:
  static const emulator::Module& decoded(const Module& module) {
    return dynamic_cast<const EmulatorModule&>(module).decoded;
  }

  int architecture_;
  emulator::Machine machine_;
};

class EmulatorDevice : public Device {
 public:
  explicit EmulatorDevice(int architecture) : architecture_(architecture) {}

  DeviceInfo info() const override {
    return {"emulator",
            architecture_ < 90 ? "PTX emulator, modelled on an A100 (sm_80)"
                               : "PTX emulator, modelled on an H100 (sm_90)",
            architecture_,
            emulator::architecture_of(architecture_).shared_bytes,
            emulator::assumptions(),
            int(emulator::architecture_of(architecture_).processors)};
  }

  std::shared_ptr<const Module> load(const std::string& ptx) override {
    return translated([&] { return std::make_shared<const EmulatorModule>(ptx); });
  }

  std::unique_ptr<Session> open_session() override {
    return std::make_unique<EmulatorSession>(architecture_);
  }

 private:
  int architecture_;
};

}  // namespace

std::shared_ptr<Device> open_emulator() {
  const std::string chosen = path_variable("ADJUDGE_EMULATE");
  if (!chosen.empty() && chosen != "sm_80" && chosen != "sm_90")
    throw InputError("ADJUDGE_EMULATE is '" + chosen +
                     "', but the emulator models sm_80 and sm_90");
  return open_emulator(chosen == "sm_90" ? 90 : 80);
}

std::shared_ptr<Device> open_emulator(int architecture) {
  return std::make_shared<EmulatorDevice>(architecture < 90 ? 80 : 90);
}

}  // namespace adjudge::device
