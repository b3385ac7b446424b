#include "bench/stopwatch.hpp"

#include <benchmark/benchmark.h>

#include "properties/judge/parallel.hpp"

namespace adjudge::bench {
namespace {

class Median : public benchmark::BenchmarkReporter {
 public:
  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.aggregate_name == "median") seconds = run.GetAdjustedCPUTime();
    }
  }

  double seconds = 0;
};

}  // namespace

double cpu_seconds(const std::function<void()>& work) {
  Median median;
  // One job keeps the emulator's blocks on this thread.
  properties::in_parallel(1, 1, [&](size_t /*index*/) {
    work();  // Compiling and loading stay out of the figure.
    benchmark::RegisterBenchmark("work",
                                 [&](benchmark::State& state) {
                                   while (state.KeepRunning()) work();
                                 })
        ->Unit(benchmark::kSecond)
        ->MeasureProcessCPUTime()
        ->MinTime(0.2)
        ->Repetitions(5);
    benchmark::RunSpecifiedBenchmarks(&median, "all");
    benchmark::ClearRegisteredBenchmarks();
  });
  return median.seconds;
}

}  // namespace adjudge::bench
