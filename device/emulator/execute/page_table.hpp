// A value for each page of a buffer, made when it is first asked for.
#pragma once

#include <algorithm>
#include <atomic>
#include <vector>

namespace adjudge::emulator {

/// Two flat levels, so that a huge buffer costs only what is touched. Cores may share it.
template <class Page>
class PageTable {
 public:
  explicit PageTable(uint64_t pages) : pages_(pages), runs_((pages + kRun - 1) / kRun) {}

  Page& operator[](uint64_t number) {
    Run& run = runs_[number / kRun].get(std::min(kRun, pages_));
    return run[number % kRun].get();
  }

 private:
  static constexpr uint64_t kRun = 1024;

  template <class T>
  class Lazy {
   public:
    Lazy() = default;
    Lazy(const Lazy&) = delete;
    Lazy& operator=(const Lazy&) = delete;
    ~Lazy() { delete value_.load(std::memory_order_relaxed); }

    template <class... Arguments>
    T& get(Arguments... arguments) {
      T* value = value_.load(std::memory_order_acquire);
      if (value) return *value;
      T* made = new T(arguments...);
      if (value_.compare_exchange_strong(value, made)) return *made;
      delete made;
      return *value;
    }

   private:
    std::atomic<T*> value_ = nullptr;
  };
  using Run = std::vector<Lazy<Page>>;

  uint64_t pages_;
  std::vector<Lazy<Run>> runs_;
};

}  // namespace adjudge::emulator
