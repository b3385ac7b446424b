// Asks a GPU the probes, and holds its answers against the emulator's and against the assumptions.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "properties/calibration/probe.hpp"

namespace adjudge::properties::calibration {

const std::vector<Probe>& all_probes();
/// Those that run on an architecture, as one module.
std::string probes_ptx(int architecture);

struct Answers {
  std::string device;
  int architecture = 0;
  /// By the probe's name and a hash of its question, so that a changed probe cannot meet an old
  /// answer.
  std::map<std::string, Numbers> numbers;
};

Answers ask(device::Device& device);
std::string to_json(const Answers& answers);
/// Throws InputError.
Answers load_answers(const std::filesystem::path& path);

struct Finding {
  enum class Status : uint8_t { confirmed, refuted, not_applicable, not_asked, skipped };
  struct Difference {
    size_t index;
    float gpu;
    float emulator;
  };

  const Probe* probe;
  Status status;
  size_t violations = 0;  ///< Answers that break the assumption.
  std::vector<Difference> differences;
};
std::string_view name_of(Finding::Status status);

/// One for each probe.
std::vector<Finding> compare(const Answers& gpu, const Answers& emulator);

}  // namespace adjudge::properties::calibration
