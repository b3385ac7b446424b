#include "device/substitutes/base/objects.hpp"

#include <fmt/format.h>

#include <map>

namespace adjudge::substitutes {
namespace {

struct Objects {
  /// Above the handles with a meaning of their own, such as cudaStreamPerThread.
  uintptr_t last_number = 0x10000;
  std::map<uintptr_t, std::shared_ptr<Object>> by_number;
};

}  // namespace

void enrol(const std::shared_ptr<Object>& object) {
  Objects& objects = the<Objects>();
  object->number = objects.last_number += 16;
  object->made_at = call_site();
  object->context = current_context();
  objects.by_number.emplace(object->number, object);
}

Object* find_object(const void* handle) {
  const auto& all = the<Objects>().by_number;
  const auto found = all.find(reinterpret_cast<uintptr_t>(handle));
  return found == all.end() ? nullptr : found->second.get();
}

// The node outlives the erasure, so a destructor may destroy other objects.
void destroy(Object& doomed) { const auto node = the<Objects>().by_number.extract(doomed.number); }

void destroy_all_of(const Context& context) {
  std::vector<std::shared_ptr<Object>> doomed;
  for (const auto& [number, each] : the<Objects>().by_number) {
    if (each->context == &context) doomed.push_back(each);
  }
  for (; !doomed.empty(); doomed.pop_back()) destroy(*doomed.back());
}

void note_leaks() {
  std::map<Site, std::pair<std::string, size_t>> leaks;
  for (const auto& [number, each] : the<Objects>().by_number) {
    std::string what = each->leak();
    if (!what.empty()) ++leaks.try_emplace(each->made_at, std::move(what), 0).first->second.second;
  }
  for (const auto& [site, leak] : leaks) {
    const auto& [what, count] = leak;
    note({.kind = "leak",
          .place = site.text(),
          .text = fmt::format("{}: leak: {} is never freed{}", site.text(), what,
                              count > 1 ? fmt::format(", nor are {} more", count - 1) : "")});
  }
}

}  // namespace adjudge::substitutes
