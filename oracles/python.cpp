#include "oracles/python.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include "core/io/cache.hpp"
#include "core/io/files.hpp"
#include "core/model/error.hpp"
#include "core/process/process.hpp"
#include "oracles/calls.hpp"

namespace adjudge::oracles {
namespace {

namespace fs = std::filesystem;

bool is_program(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored) && ::access(path.c_str(), X_OK) == 0;
}

std::vector<std::string> command_of(const fs::path& python,
                                    const std::vector<std::string>& arguments) {
  const fs::path program = installation_root() / "share/adjudge/python/serve.py";
  if (!fs::exists(program))
    throw CannotRun(fmt::format("{} is missing from this installation", program.string()));
  std::vector<std::string> command{find_python(python), program};
  command.insert(command.end(), arguments.begin(), arguments.end());
  return command;
}

/// `more` answers the calls that are not about the case.
std::unique_ptr<Implementation> open_python(const std::vector<std::string>& arguments,
                                            const PythonOptions& options,
                                            std::function<Responder()> more = {}) {
  const auto open_responder = [more = std::move(more)](const Case* c) -> Responder {
    return
        [c, other = more ? more() : Responder()](const JsonNode& call, std::string_view payload) {
          if (std::optional<Message> answer = answer_common_call(call, c))
            return *std::move(answer);
          if (!other) call.at("call").fail("unknown call");
          return other(call, payload);
        };
  };
  return open_worker({command_of(options.python, arguments), options.timeout, open_responder,
                      options.patience_wears_thin});
}

std::vector<std::string> warp_arguments(const std::string& target) {
  return {"warp", target, cache_folder() / "warp"};
}

Message failure_message(const WarpScribe::Failure& failure) {
  Json expected = Json::object();
  for (const auto& [name, tensor] : failure.expected)
    expected.add(name, Json::list_of(tensor.scalars(), [](double x) { return Json::real(x); }));
  return json_message(
      {{"heading", failure.heading}, {"cuda", failure.cuda}, {"expected", expected}});
}

}  // namespace

fs::path find_python(const fs::path& option) {
  fs::path chosen = option.empty() ? path_variable("ADJUDGE_PYTHON") : option;
  if (chosen.empty()) {
    // Only a build tree has this file.
    const fs::path note = installation_root() / "share/adjudge/python-interpreter";
    const fs::path built_with = fs::exists(note) ? read_file(note) : "";
    return is_program(built_with) ? built_with : "python3";
  }
  for (const fs::path& path : {chosen, chosen / "bin/python3", chosen / "bin/python"}) {
    if (is_program(path)) return fs::absolute(path);
  }
  if (!chosen.has_parent_path() && !fs::exists(chosen)) return chosen;  // A name on PATH.
  throw InputError(fmt::format("{} is '{}', which is neither a Python nor a folder with bin/python",
                               option.empty() ? "ADJUDGE_PYTHON" : "--python", chosen.string()));
}

std::vector<std::string> recording_command(const fs::path& folder, const fs::path& script,
                                           const PythonOptions& options) {
  return command_of(options.python, {"record", folder, script});
}

std::unique_ptr<Implementation> open_python_file(const fs::path& file,
                                                 const PythonOptions& options) {
  read_file(file);  // For its error, which is quicker and plainer than Python's.
  return open_python({"user", fs::absolute(file)}, options);
}

std::unique_ptr<Implementation> open_warp(const std::string& device, const PythonOptions& options) {
  return open_python(warp_arguments(device), options);
}

std::unique_ptr<Implementation> open_warp_cuda(std::function<Responder()> open_session,
                                               const PythonOptions& options) {
  return open_python(warp_arguments("cuda"), options, std::move(open_session));
}

WarpRegistry read_warp_registry(const fs::path& python) {
  const Finished done = run_to_end(command_of(python, {"builtins", cache_folder() / "warp"}));
  if (done.status != 0) throw CannotRun(done.err.substr(0, done.err.find_last_not_of('\n') + 1));
  const JsonNode printed = JsonNode::parse(done.out);
  WarpRegistry registry{printed.at("version").text()};
  for (const JsonNode& each : printed.at("builtins").items()) {
    registry.builtins.push_back(
        {each.at("name").text(), each.at("group").text(), each.at("differentiable").flag()});
  }
  return registry;
}

WarpScribe::WarpScribe(const PythonOptions& options) {
  const auto respond = [this](const JsonNode& call, std::string_view payload) {
    if (call.at("call").text() == "failure") return failure_message(failure_);
    script_ = payload;
    return json_message();
  };
  worker_ = open_python(warp_arguments("script"), options, [respond] { return respond; });
}

std::string WarpScribe::script(const Case& c, Failure failure) {
  failure_ = std::move(failure);
  worker_->run(c);
  return script_;
}

}  // namespace adjudge::oracles
