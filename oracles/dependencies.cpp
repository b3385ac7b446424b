#include "oracles/dependencies.hpp"

#include <fmt/format.h>

#include "core/io/files.hpp"
#include "core/model/error.hpp"
#include "core/process/child_process.hpp"
#include "oracles/python.hpp"

namespace adjudge::oracles {
namespace {

class DependencyWorker {
 public:
  DependencyWorker(std::filesystem::path python, std::function<void(const std::string&)> on_note)
      : python_(std::move(python)), on_note_(std::move(on_note)) {}

  std::optional<std::string> ask(const std::string& package, const Message& request) {
    if (failed_.contains(package)) return std::nullopt;
    std::string cause;
    try {
      if (!child_ || child_->has_ended()) {
        child_.emplace(std::vector<std::string>{
            find_python(python_), installation_root() / "share/adjudge/python/dependencies.py"});
      }
      const JsonNode reply = JsonNode::parse(child_->exchange(request, kCaseTimeout).header);
      if (!reply.at("answer").is_null()) return reply.at("answer").text();
      if (!reply.find("error")) return std::nullopt;
      cause = reply.at("error").text();
    } catch (const CannotRun& error) {
      cause = error.what();
    } catch (const Crash& error) {
      cause = error.what();
    }
    failed_.insert(package);
    on_note_(
        fmt::format("nothing is known of '{}', which the kernels depend on: {}; --python "
                    "chooses another Python",
                    package, cause));
    return std::nullopt;
  }

 private:
  std::filesystem::path python_;
  std::function<void(const std::string&)> on_note_;
  std::optional<ChildProcess> child_;
  std::set<std::string> failed_;
};

}  // namespace

language::Dependencies dependencies_in(const std::filesystem::path& python,
                                       std::function<void(const std::string&)> on_note) {
  const auto worker = std::make_shared<DependencyWorker>(python, std::move(on_note));
  return {.locate = [worker](const std::string& name) -> std::filesystem::path {
            return worker->ask(name, json_message({{"locate", name}})).value_or("");
          },
          .constant =
              [worker](const std::string& path, const std::set<std::string>& project) {
                const Json names = Json::list_of(project, [](auto& name) { return Json(name); });
                return worker->ask(language::top_of(path),
                                   json_message({{"constant", path}, {"project", names}}));
              }};
}

}  // namespace adjudge::oracles
