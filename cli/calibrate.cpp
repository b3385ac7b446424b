// adjudge calibrate: what a GPU says of the emulator's assumptions.
#include <fmt/format.h>

#include <algorithm>

#include "cli/commands.hpp"
#include "core/io/files.hpp"
#include "core/io/json.hpp"
#include "core/io/output_folder.hpp"
#include "core/model/error.hpp"
#include "properties/calibration/calibration.hpp"

namespace adjudge::cli {
namespace {

namespace calibration = properties::calibration;
using calibration::Finding;

struct CalibrateArguments {
  std::string replay;
  std::string out = "out";
};

Json finding_json(const Finding& finding) {
  const calibration::Probe& probe = *finding.probe;
  const auto difference_json = [](const Finding::Difference& each) {
    return Json::object({{"index", each.index},
                         {"gpu", Json::real(double{each.gpu})},
                         {"emulator", Json::real(double{each.emulator})}});
  };
  return Json::object({{"probe", probe.name},
                       {"assumption", probe.assumption},
                       {"basis", probe.documented ? "documented" : "reported"},
                       {"status", finding.status},
                       {"answers", probe.outputs},
                       {"violations", finding.violations},
                       {"differences", Json::list_of(finding.differences, difference_json)}});
}

void print_calibration(const Finding& finding) {
  fmt::print("{:<15}{:<26}{}\n", name_of(finding.status), finding.probe->name,
             finding.probe->assumption);
  if (finding.status == Finding::Status::skipped) {
    fmt::print("{:<15}It needs a GPU with sm_{}{}\n", "", finding.probe->first_architecture,
               finding.probe->needs_sm_90a ? "a" : " or later");
  }
  if (finding.differences.empty()) return;
  const Finding::Difference& first = finding.differences.front();
  fmt::print(
      "{:<15}{} of {} answers differ from the emulator's, such as number {}: {} against {}\n", "",
      finding.differences.size(), finding.probe->outputs, first.index, first.gpu, first.emulator);
}

ExitStatus calibrate(const CalibrateArguments& arguments) {
  static constexpr std::array<OutputFile, 2> kFiles{
      {{"calibration.json", "{\n \"schema\": ?,\n \"device\": *\"replayed\":"},
       {"answers.json", "{\n \"schema\": ?,\n \"device\": *\"answers\":"}}};
  const bool live = arguments.replay.empty();
  // A GPU's old answers stay until there are new ones.
  const OutputFolder out(arguments.out, std::span(kFiles).first(live ? 2 : 1), {arguments.replay},
                         true);
  std::filesystem::remove(out / "calibration.json");
  const calibration::Answers gpu =
      live ? calibration::ask(*device::open_gpu()) : calibration::load_answers(arguments.replay);
  // The GPU's answers are the scarce thing, so they are saved before anything else can go wrong.
  if (live) write_file_atomically(out / "answers.json", to_json(gpu));
  const std::vector<Finding> findings =
      compare(gpu, calibration::ask(*device::open_emulator(gpu.architecture)));

  for (const Finding& finding : findings) print_calibration(finding);
  const Json report = Json::object({{"schema", 1},
                                    {"device", gpu.device},
                                    {"replayed", !live},
                                    {"probes", Json::list_of(findings, finding_json)}});
  write_file_atomically(out / "calibration.json", report.document({.levels = 3, .spaced = true}));
  const auto count = [&](Finding::Status status) {
    return std::ranges::count(findings, status, &Finding::status);
  };
  fmt::print("\n{} {}: {} confirmed, {} refuted. Every difference is in {}\n",
             live ? "Asked" : "Replayed the answers of", gpu.device,
             count(Finding::Status::confirmed), count(Finding::Status::refuted),
             (out / "calibration.json").string());
  if (count(Finding::Status::refuted) > 0) return kFindings;
  if (count(Finding::Status::confirmed) == 0)
    throw CannotRun("the saved answers are to none of this release's probes");
  return kClean;
}

}  // namespace

Command calibrate_command() {
  const auto arguments = std::make_shared<CalibrateArguments>();
  return {
      .name = "calibrate",
      .summary = "Test the emulator's assumptions on a GPU",
      .examples =
          "  adjudge calibrate                            ask this machine's GPU, and save its "
          "answers\n"
          "  adjudge calibrate --replay out/answers.json  hold the emulator against them, with no "
          "GPU",
      .options = {{"--replay", &arguments->replay, "Use a GPU's saved answers", "FILE"},
                  {"--out", &arguments->out, "Where calibration.json and answers.json go", "DIR"}},
      .run = [arguments] { return calibrate(*arguments); }};
}

}  // namespace adjudge::cli
