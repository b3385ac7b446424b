// What a user's program adds at run time, by name: an op of its own, and its reference.
#pragma once

#include <list>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

namespace adjudge {

/// One for each type in a process. Any thread may use it, and entries stay where they are for good.
template <class T>
class Registry {
 public:
  /// It hides an earlier entry of the same name.
  static void add(std::string name, T value) {
    const std::scoped_lock lock(mutex_);
    entries().emplace_front(std::move(name), std::move(value));
  }

  /// Null if there is none.
  static const T* find(std::string_view name) {
    const std::scoped_lock lock(mutex_);
    for (const auto& entry : entries()) {
      if (entry.first == name) return &entry.second;
    }
    return nullptr;
  }

 private:
  static auto& entries() {
    static std::list<std::pair<std::string, T>> newest_first;
    return newest_first;
  }

  static inline std::mutex mutex_;
};

}  // namespace adjudge
