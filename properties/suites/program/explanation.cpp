#include "properties/suites/program/explanation.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <ranges>

#include "core/language/binding.hpp"
#include "core/language/syntax/outline.hpp"
#include "core/language/syntax/walk.hpp"
#include "core/model/error.hpp"
#include "core/ops/program/options.hpp"
#include "device/codegen/compiler.hpp"
#include "device/codegen/overwrites.hpp"
#include "device/codegen/warp_defects.hpp"
#include "properties/suites/program/coverage.hpp"
#include "properties/suites/program/text.hpp"
#include "reference/program/launch.hpp"

namespace adjudge::properties::program {
namespace {

constexpr int64_t kMostShownNumbers = 24;
constexpr size_t kMostListedLines = 40;
constexpr size_t kMostBlamedLines = 6;

/// In nested brackets, cut short after some numbers.
void print(const Tensor& tensor, int axis, int64_t& next, std::string& text) {
  if (axis == tensor.rank()) {
    const int64_t at = next++;
    text += is_integer(tensor.dtype())     ? std::to_string(tensor.integer_at(at))
            : tensor.dtype() == DType::f64 ? fmt::to_string(tensor.at(at))
                                           : fmt::to_string(static_cast<float>(tensor.at(at)));
    return;
  }
  text += '[';
  for (int64_t i = 0; i < tensor.extent(axis); ++i) {
    text += i == 0 ? "" : ", ";
    if (next >= kMostShownNumbers || i >= kMostShownNumbers) {
      text += "...";
      break;
    }
    print(tensor, axis + 1, next, text);
  }
  text += ']';
}

std::string listing_of(const TensorMap& tensors) {
  std::vector<std::string> items;
  for (const auto& [name, tensor] : tensors) {
    int64_t next = 0;
    print(tensor, 0, next, items.emplace_back(name + " = "));
  }
  return fmt::to_string(fmt::join(items, ", "));
}

/// A release that is not named counts as the newest.
bool is_mended(const codegen::WarpDefect& defect, const std::string& version) {
  return defect.kind == codegen::WarpDefect::Kind::component_added &&
         (version.empty() || ::strverscmp(version.c_str(), "1.20") >= 0);
}

class Explanation {
 public:
  Explanation(const Case& failing, Diagnostic& diagnostic)
      : case_(failing),
        options_(adjudge::program::options_of(failing)),
        program_(reference::program::Program::of(failing.params)),
        module_(program_->module()),
        diagnostic_(diagnostic) {}

  void run(const Description& implementation) {
    say(fmt::format("kernel '{}' at {}, dim {}", options_.kernel,
                    program_->definition().span.place(), to_string(options_.dim)));
    say("inputs: " + listing_of(case_.inputs));
    if (case_.seeds && !case_.seeds->empty()) say("seeds: " + listing_of(*case_.seeds));
    reference::program::Rehearsal found;
    try {
      found = reference::program::rehearse(case_, {.trace = &trace_});
    } catch (const InputError& mistake) {
      say(cause_in(mistake.what()));
    }
    if (!found.race.empty() && diagnostic_.lines.at(0) != found.race) say(found.race);
    // A reverse pass that has the wrong index may also leave its array.
    const bool strays =
        case_.seeds && diagnostic_.lines.at(0).find("out-of-bounds") != std::string::npos;
    if (diagnostic_.where.starts_with("d ") || strays) blame_gradient(found, implementation);
    if (blamed_.empty() && !diagnostic_.where.empty()) blame_accesses();
    list_source();
  }

 private:
  void say(std::string line) { diagnostic_.lines.push_back(std::move(line)); }
  void blame(syntax::Line line, std::string_view why) {
    blamed_.insert(line);
    say(fmt::format("{}: {}", line, why));
  }

  /// A defect of Warp's is named only where no fault of the file's own could lie behind it, since
  /// a waiver goes by that name.
  void blame_gradient(const reference::program::Rehearsal& found,
                      const Description& implementation) {
    if (!found.overwrite.empty()) say(found.overwrite);
    if (!implementation.name.starts_with("warp")) return;
    const bool is_custom = blame_custom_gradients();
    for (const reference::program::Instance& instance : trace_.instances)
      blame_tiles(program_->typed(instance));
    try {
      const auto guess = [&](const std::string& name, const codegen::Type& annotation) {
        return instance_for(annotation, case_.input(name));
      };
      const codegen::Kernel kernel =
          codegen::Compiler(program_->file().shared_from_this(),
                            {.block_size = std::max(options_.tile_block, 1),
                             .guess_type = guess,
                             .unrolls_as_warp = true})
              .compile(options_.kernel);
      const bool has_own_fault = is_custom || !codegen::lint(*kernel.function).empty();
      for (const syntax::Line line : trace_.missed_rays) {
        if (!has_own_fault)
          blame(line, "a ray misses here, and Warp gives a miss the gradient of a hit");
      }
      for (const codegen::WarpDefect& defect : codegen::warp_defects(*kernel.function)) {
        if (!has_reached(trace_, reference::program::site_of(defect.span)) ||
            is_mended(defect, implementation.version))
          continue;
        blame(defect.span.place(),
              has_own_fault ? "this line can spoil the gradient too" : defect.message);
      }
    } catch (const InputError&) {
      return;  // Our compiler takes less than Warp does.
    }
  }

  /// Builtins that pass no gradient on, and tiles that change after a product has read them.
  void blame_tiles(const language::Function& function) {
    static const std::vector<std::string> kWithoutAdjoint = language::words_of(
        "tile_full tile_from_thread tile_min tile_max tile_reduce tile_sort tile_diag_add "
        "tile_scan_inclusive tile_scan_exclusive tile_scan_max_inclusive tile_scan_min_inclusive "
        "tile_stack_push");
    using language::Node;
    if (!function.is_cooperative || !blamed_functions_.insert(&function).second) return;
    std::map<size_t, int> factors;  // By variable, the line that first read it.
    const auto visit = [&](const Node& node) {
      const syntax::Line line = node.where.place();
      if (node.callee != nullptr) blame_tiles(*node.callee);
      if (std::ranges::count(kWithoutAdjoint, node.text) > 0 && !is_integer(node[0].type.scalar) &&
          !node[0].is(Node::Kind::constant))
        blame(line, fmt::format("Warp has no adjoint for wp.{}", node.text));
      const bool multiplies = node.text == "mul" || node.text == "div" || node.text == "tile_map";
      for (size_t i = 0; i < (node.text == "tile_matmul" ? 2
                              : multiplies               ? node.operands.size()
                                                         : 0);
           ++i) {
        if (node[i].is(Node::Kind::variable)) factors.emplace(node[i].index, line.number);
      }
      if (node.overwrites && node[1].is(Node::Kind::variable) && factors.contains(node[1].index)) {
        blame(line, fmt::format("this changes the tile '{}', which the gradient of line {} needs",
                                function.variables[node[1].index].name, factors.at(node[1].index)));
      }
      return false;
    };
    for (const language::Statement& top : function.body) {
      top.for_each([&](const language::Statement& statement) {
        if (statement.value && has_reached(trace_, reference::program::site_of(statement.where)))
          statement.value->has(visit);
      });
    }
  }

  bool blame_custom_gradients() {
    for (const syntax::Statement* function : survey(*program_, trace_).functions) {
      for (const syntax::Statement* adjoint : program_->file().custom_adjoints(*function))
        custom_.emplace(reference::program::site_of(adjoint->span), std::pair(adjoint, function));
    }
    for (const auto& [adjoint, function] : custom_ | std::views::values) {
      const bool replays = syntax::decorator_named(*adjoint, "func_replay") != nullptr;
      blame(adjoint->span.place(),
            fmt::format("the gradient of '{}' comes from this wp.{}", function->text,
                        replays ? "func_replay" : "func_grad"));
    }
    return !custom_.empty();
  }

  /// The lines that write the wrong output, or that pass a gradient to the wrong array.
  void blame_accesses() {
    const bool is_gradient = diagnostic_.where.starts_with("d ");
    std::string array = diagnostic_.where.substr(is_gradient ? 2 : 0);
    array.erase(std::min(array.find('['), array.size()));
    const bool is_read = is_gradient && trace_.readers.contains(array);
    const auto& lines = is_read ? trace_.readers : trace_.writers;
    if (!lines.contains(array)) return;
    for (const syntax::Line line : lines.at(array)) {
      if (blamed_.size() < kMostBlamedLines)
        blame(line, fmt::format("'{}' is {} here", array, is_read ? "read" : "written"));
    }
  }

  /// The kernel and what it calls, with every overload. Of a long one, only the lines to blame.
  void list_source() {
    std::set<reference::program::Site> functions = trace_.functions;
    for (const auto& site : custom_ | std::views::keys) functions.insert(site);
    std::set<syntax::Line> chosen;
    for (const reference::program::Site& site : functions) {
      const syntax::Module& module = program_->file().module(site.file);
      std::string name;
      syntax::for_each_statement(module.body, [&](const syntax::Statement& statement) {
        if (statement.span.begin == site.begin) name = statement.text;
      });
      syntax::for_each_statement(module.body, [&](const syntax::Statement& statement) {
        const bool is_overload =
            statement.text == name && syntax::decorator_named(statement, "func") != nullptr;
        if (statement.span.begin != site.begin && !is_overload) return;
        const int last = syntax::last_line_of(module, statement);
        for (int line = statement.span.line; line <= last; ++line) chosen.insert({site.file, line});
      });
    }
    syntax::FileName file;
    std::vector<std::string> lines;
    for (const syntax::Line line : chosen.size() <= kMostListedLines ? chosen : blamed_) {
      if (line.file != file) {
        if (!lines.empty() || line.file.text() != module_.file)
          say(fmt::format("in {}:", line.file.text()));
        file = line.file;
        lines = lines_of(program_->file().module(file).source);
      }
      if (line.number > std::ssize(lines) || lines[line.number - 1].empty()) continue;
      say(fmt::format("{}{:4} | {}", blamed_.contains(line) ? '>' : ' ', line.number,
                      lines[line.number - 1]));
    }
  }

  const Case& case_;
  adjudge::program::Options options_;
  std::shared_ptr<const reference::program::Program> program_;
  const syntax::Module& module_;
  Diagnostic& diagnostic_;
  reference::program::Trace trace_;
  std::set<syntax::Line> blamed_;
  std::set<const language::Function*> blamed_functions_;
  /// Each custom adjoint, and the function that it is for.
  std::map<reference::program::Site, std::pair<const syntax::Statement*, const syntax::Statement*>>
      custom_;
};

}  // namespace

void explain_failure(const Case& failing, const Description& implementation,
                     Diagnostic& diagnostic) {
  try {
    Explanation(failing, diagnostic).run(implementation);
  } catch (const InputError& mistake) {
    diagnostic.lines.push_back(cause_in(mistake.what()));
  }
}

}  // namespace adjudge::properties::program
