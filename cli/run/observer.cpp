#include "cli/run/observer.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <ranges>

#include "core/io/text.hpp"
#include "device/ptx/syntax.hpp"
#include "reports/text.hpp"
#include "reports/waivers.hpp"

namespace adjudge::cli {
namespace {

using substitutes::Topic;

constexpr const char* kOp = "run";
constexpr const char* kExit = "run/host/exit";
constexpr size_t kMostNotesShown = 20;
/// The status of a program that the dynamic loader could not start.
constexpr int kNotLoaded = 127;

/// The instances of a template share their findings.
std::string name_in_ids(const std::string& kernel) {
  if (kernel.empty()) return "host";
  std::string name = ptx::without_last(ptx::kernel_name(kernel), '<', '>');
  std::ranges::replace(name, '/', '_');
  return name;
}

std::string how_it_ended(const Ending& ending) {
  if (ending.signal == 0) return fmt::format("the program exits with status {}", ending.status);
  return fmt::format("the program is killed by signal {} ({})", ending.signal,
                     ::strsignal(ending.signal));
}

}  // namespace

Observer::Observer(const std::filesystem::path& log, Run& run)
    : log_(log, std::ios::binary), run_(run) {}

void Observer::catch_up() {
  for (std::string part; std::getline(log_, part, substitutes::kEndOfMessage);) {
    unread_ += part;
    if (log_.eof()) break;
    const std::string message = std::exchange(unread_, {});
    Fields fields = split(message.substr(1), {&substitutes::kEndOfField, 1});
    fields.pop_back();
    take(static_cast<Topic>(message[0]), fields);
  }
  log_.clear();
}

std::string Observer::with_sites(const std::string& text) {
  std::string named;
  for (const std::string& part : split(text, {&substitutes::kStartOfSite, 1})) {
    const size_t end = part.find(substitutes::kEndOfSite);
    if (end != std::string::npos) named += call_sites_.name(stacks_[part.substr(0, end)]);
    named += part.substr(end + 1);
  }
  return named;
}

void Observer::take(Topic topic, const Fields& fields) {
  switch (topic) {
    case Topic::site: {
      Stack& stack = stacks_[fields.at(0)] = {fields.size() % 2 == 0 ? fields.back() : ""};
      for (size_t i = 1; i + 1 < fields.size(); i += 2)
        stack.frames.push_back({fields[i], number_from<uint64_t>(fields[i + 1], 16).value()});
      return;
    }
    case Topic::finding:
    case Topic::note:
      return take_finding(fields, topic == Topic::finding);
    case Topic::stop:
      stopped_ = true;
      [[fallthrough]];
    case Topic::gap:
    case Topic::declined:
      gaps_.insert({with_sites(fields.at(0)), with_sites(fields.at(1)), topic == Topic::declined});
      return;
    case Topic::launch:
      ++kernels_[fields.at(0)].launches;
      return;
    case Topic::lines:
    case Topic::reached:
      kernels_.try_emplace(fields.at(0));
      for (const std::string& line : fields | std::views::drop(2)) {
        kernels_[fields[0]].lines[{fields[1], number_from<int64_t>(line).value()}] |=
            topic == Topic::reached;
      }
      return;
    case Topic::progress:
      return take_progress(fields);
  }
}

void Observer::take_progress(const Fields& fields) {
  const size_t done = number_from<size_t>(fields.at(1)).value();
  const size_t all = number_from<size_t>(fields.at(2)).value();
  if (done >= all) return progress_.reset();
  if (!progress_) progress_.emplace();
  progress_->update(done, all, " blocks of " + reports::one_line(name_in_ids(fields[0])));
}

void Observer::take_finding(const Fields& fields, bool fails) {
  const std::string place = with_sites(fields.at(2));
  const std::string id = fmt::format("{}/{}/{}{}{}", kOp, name_in_ids(fields[0]), fields[1],
                                     place.empty() ? "" : "/", place);
  if (!seen_.insert((fails ? "" : "note ") + id).second) return;
  progress_.reset();
  const std::string text = with_sites(fields.at(3));
  if (fails)
    return add(
        {.id = id, .op = kOp, .verdict = Verdict::fail, .cases = 1, .diagnostic = {"", {text}}});
  notes_.push_back(text);
  if (notes_.size() <= kMostNotesShown)
    fmt::println(stderr, "adjudge: note: {}", reports::printable(text));
}

void Observer::add(Record record) {
  // One file of waivers serves all of a project's tests, so no single program shows one to be
  // stale.
  Run alone{.waivers = run_.waivers, .records = {std::move(record)}};
  reports::apply_waivers(alone, [](const Waiver&) { return false; });
  const Record& added = run_.records.emplace_back(std::move(alone.records[0]));
  if (added.verdict == Verdict::pass) return;
  const std::string label =
      added.verdict == Verdict::waived ? "waived (" + added.excuse + ")" : "FAIL";
  fmt::println(stderr, "{}",
               reports::printable(fmt::format("adjudge: {} {}\n  {}", label, added.id,
                                              added.diagnostic.lines[0])));
}

/// Gives the number of launches.
int64_t Observer::add_kernels() {
  int64_t launches = 0;
  std::map<std::string, int64_t> by_id;
  for (const auto& [name, kernel] : kernels_) {
    KernelUse& use = run_.kernels.emplace_back(ptx::kernel_name(name), kernel.launches);
    for (const auto& [at, reached] : kernel.lines)
      use.lines.push_back({at.first, at.second, reached});
    launches += kernel.launches;
    if (kernel.launches > 0) by_id[name_in_ids(name)] += kernel.launches;
  }
  std::ranges::stable_sort(run_.kernels, {}, &KernelUse::name);
  for (const auto& [name, count] : by_id)
    add({.id = fmt::format("{}/{}/run", kOp, name),
         .op = kOp,
         .verdict = Verdict::pass,
         .cases = count});
  return launches;
}

void Observer::conclude(const Ending& ending, int interrupted_by, bool may_launch_nothing) {
  catch_up();
  progress_.reset();
  const int64_t launches = add_kernels();
  const bool unloaded = ending.status == kNotLoaded && stacks_.empty() && launches == 0;
  if (interrupted_by != 0) {
    gaps_.insert({"the rest of the program",
                  fmt::format("the run was interrupted ({})", ::strsignal(interrupted_by))});
  } else if (unloaded) {
    gaps_.insert({"the program", "it could not be started; the message above names what it lacks"});
  } else if (ending.status != 0 && !stopped_) {
    add({.id = kExit,
         .op = kOp,
         .verdict = ending.signal != 0 ? Verdict::crash : Verdict::fail,
         .cases = 1,
         .diagnostic = {"", {how_it_ended(ending)}}});
  }
  if (launches == 0 && !std::ranges::any_of(gaps_, &Gap::is_open))
    gaps_.insert(
        {"the program", "it launched no kernel, so nothing was checked", may_launch_nothing});
  if (notes_.size() > kMostNotesShown)
    fmt::println(stderr, "adjudge: {} are not shown",
                 reports::counted(std::ssize(notes_) - kMostNotesShown, "more note"));
  if (call_sites_.lacked_lines())
    fmt::println(stderr, "adjudge: build with -g to see the host's lines");
  add({.id = fmt::format("{}/host/run", kOp),
       .op = kOp,
       .verdict = Verdict::pass,
       .cases = launches > 0 ? 1 : 0,
       .diagnostic = {"", notes_},
       .gaps = {gaps_.begin(), gaps_.end()}});
  run_.planned = run_.records.size();
}

bool Observer::only_the_program_failed() const {
  Run rest = run_;
  const size_t failed = std::erase_if(
      rest.records, [](const Record& record) { return record.id == kExit && record.fails_gate(); });
  rest.planned -= failed;
  return failed > 0 && rest.outcome() == Run::Outcome::passed;
}

}  // namespace adjudge::cli
