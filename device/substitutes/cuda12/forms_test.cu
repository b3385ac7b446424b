// A program built with CUDA 12 asks for its functions by version, as these scenarios do.
#include <cuda.h>
#include <dlfcn.h>

#include <vector>

#include "testing/scenarios.cuh"

template <class... Arguments>
int call_as_12(const char* name, Arguments... arguments) {
  void* const function = dlvsym(dlopen("libcudart.so.12", RTLD_NOW), name, "libcudart.so.12");
  EXPECT(function != nullptr);
  return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
}

RIGHT(each_major_gets_its_own_form) {
  int version = 0;
  OK(call_as_12("cudaRuntimeGetVersion", &version));
  EXPECT(version / 1000 == 12);
  OK(cudaRuntimeGetVersion(&version));
  EXPECT(version / 1000 == 13);
}

RIGHT(the_older_properties_have_their_own_layout) {
  std::vector<int> words(258);
  void* const function = dlsym(RTLD_DEFAULT, "cudaGetDeviceProperties_v2");
  OK(reinterpret_cast<int (*)(void*, int)>(function)(words.data(), 0));
  const int clock_rate = words[87], major = words[90], processors = words[97];
  EXPECT(clock_rate == 1410000 && major == 8 && processors == 108);
}

RIGHT(a_shorter_struct_is_not_overrun) {
  void* memory = nullptr;
  OK(cudaMallocManaged(&memory, 4));
  std::vector<int> words(22, -1);
  OK(call_as_12("cudaPointerGetAttributes", words.data(), memory));
  EXPECT(words[0] == cudaMemoryTypeManaged && words[6] == -1);
  OK(call_as_12("cudaMemPrefetchAsync", memory, size_t{4}, cudaCpuDeviceId, nullptr));
  EXPECT(call_as_12("cudaMemPrefetchAsync_ptsz", memory, size_t{4}, 1, nullptr) != 0);
  OK(cudaFree(memory));
}

RIGHT(edges_have_no_data) {
  cudaGraph_t graph;
  cudaGraphNode_t first, second, seen;
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaGraphAddEmptyNode(&first, graph, nullptr, 0));
  OK(cudaGraphAddEmptyNode(&second, graph, nullptr, 0));
  OK(call_as_12("cudaGraphAddDependencies", graph, &first, &second, size_t{1}));
  size_t count = 1;
  OK(call_as_12("cudaGraphNodeGetDependencies", second, &seen, &count));
  EXPECT(count == 1 && seen == first);
  OK(cudaGraphDestroy(graph));
}
