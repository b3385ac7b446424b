// Whole programs as tests of `adjudge run`. A file is one program, whose argument names a scenario.
// scenarios.py runs each, and reads from the source what it expects.
//
//   RIGHT(name) { ... }                    passes, with no finding and no gap
//   NOTED(name, "text"...) { ... }         the same, and a note holds the texts
//   WRONG(name, "kind", "text"...) { ... } has findings of that kind alone, which hold the texts
//   UNJUDGED(name, "text"...) { ... }      exit status 3, and a gap holds the texts
//
// What is reported must also cite each line that ends in the comment "<- name other_name".
// A line "// options: ..." just above a scenario gives options to `adjudge run`.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace scenarios {

struct Scenario {
  Scenario(const char* its_name, void (*its_body)()) : name(its_name), body(its_body), next(first) {
    first = this;
  }
  static inline const Scenario* first = nullptr;
  const char* name;
  void (*body)();
  const Scenario* next;
};

inline void expect(bool holds, const char* what, int line) {
  if (holds) return;
  std::fprintf(stderr, "line %d: expected %s\n", line, what);
  std::exit(1);
}

static __global__ void nothing() {}

}  // namespace scenarios

#define RIGHT(name)                                                      \
  static void scenario_##name();                                         \
  static const scenarios::Scenario entry_##name(#name, scenario_##name); \
  static void scenario_##name()
#define NOTED(name, ...) RIGHT(name)
#define WRONG(name, ...) RIGHT(name)
#define UNJUDGED(name, ...) RIGHT(name)

#define EXPECT(...) scenarios::expect(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __LINE__)
/// For a call of either API, or of cuBLAS.
#define OK(...) scenarios::expect((__VA_ARGS__) == 0, "success of " #__VA_ARGS__, __LINE__)

int main(int argc, char** argv) {
  // A run in which no kernel is launched cannot pass.
  scenarios::nothing<<<1, 1>>>();
  OK(cudaDeviceSynchronize());
  for (auto* each = scenarios::Scenario::first; each && argc > 1; each = each->next) {
    if (std::strcmp(each->name, argv[1]) == 0) return each->body(), 0;
  }
  return 2;
}
