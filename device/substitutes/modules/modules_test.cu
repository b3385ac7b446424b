// nvcc: -rdc=true -gencode arch=compute_80,code=compute_80 other_unit.cu -ldl
// Registered and loaded code: variables, pointers to functions, images and links.
#include <cuda.h>
#include <dlfcn.h>

#include <string>

#include "testing/scenarios.cuh"

extern __device__ int shared_total;
extern __device__ int other_units_value();
extern __device__ void store_at(int* to, int index);

static __device__ int own = 100;
__constant__ int table[4] = {1, 2, 3, 4};
__device__ const int* third = &table[2];
__managed__ int result = 7;

static __global__ void add_up() { result = shared_total++ + other_units_value() + own + *third; }

static int sum() {
  add_up<<<1, 1>>>();
  OK(cudaDeviceSynchronize());
  return result;
}

RIGHT(objects_share_external_names_and_keep_their_own) {
  EXPECT(result == 7 && sum() == 145 && sum() == 146);
  const int thirty = 30;
  OK(cudaMemcpyToSymbol(table, &thirty, sizeof thirty, 2 * sizeof(int)));
  EXPECT(sum() == 174);
  size_t bytes = 0;
  OK(cudaGetSymbolSize(&bytes, table));
  EXPECT(bytes == 16 && cudaGetSymbolSize(&bytes, &thirty) == cudaErrorInvalidSymbol);
  int copy = 0;
  OK(cudaMemcpyFromSymbol(&copy, result, sizeof copy));
  EXPECT(copy == 174);
}

RIGHT(variables_are_fresh_after_a_reset) {
  EXPECT(sum() == 145);
  OK(cudaDeviceReset());
  OK(cudaFree(nullptr));
  EXPECT(result == 7 && sum() == 145);
}

__device__ int pair[2];
__global__ void overrun() { store_at(pair, 2); }  // <- a_finding_crosses_objects

WRONG(a_finding_crosses_objects, "out-of-bounds", "other_unit.cu:", "which is pair[2]") {
  overrun<<<1, 1>>>();
}

struct Shape {
  __device__ virtual int sides() const = 0;
};
struct Square : Shape {
  __device__ int sides() const override { return 4; }
};
__device__ __noinline__ int staged(int x) {
  __shared__ volatile int stage;
  stage = x;
  return stage + 1;
}
struct Pointers {
  int (*function)(int);
  int* variable;
  Shape* shape;
};
__device__ Pointers pointers;
__device__ alignas(Square) char storage[sizeof(Square)];
__global__ void take_pointers() { pointers = {staged, &own, new (storage) Square}; }
__global__ void follow(Pointers given) {
  result = given.function(*given.variable) + given.shape->sides();
}

RIGHT(pointers_pass_through_the_host_to_another_kernel) {
  take_pointers<<<1, 1>>>();
  Pointers taken;
  OK(cudaMemcpyFromSymbol(&taken, pointers, sizeof taken));
  void* address = nullptr;
  OK(cudaGetSymbolAddress(&address, own));
  EXPECT(taken.variable == address);
  follow<<<1, 1>>>(taken);
  OK(cudaDeviceSynchronize());
  EXPECT(result == 105);
}

/// Its kernel `set` stores `value` in `out`.
static std::string ptx(int value, const std::string& target = "sm_80") {
  return ".version 8.0\n.target " + target + "\n.address_size 64\n.visible .global .u32 out;\n" +
         ".entry odd() { frobnicate; }\n.entry set() { st.global.u32 [out], " +
         std::to_string(value) + "; }";
}

static int run_set(const void* image) {
  CUmodule module;
  CUfunction set;
  CUdeviceptr out;
  int value = 0;
  OK(cuModuleLoadData(&module, image));
  OK(cuModuleGetFunction(&set, module, "set"));
  OK(cuLaunchKernel(set, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
  OK(cuModuleGetGlobal(&out, nullptr, module, "out"));
  OK(cuMemcpyDtoH(&value, out, sizeof value));
  EXPECT(cuModuleGetFunction(&set, module, "out") == CUDA_ERROR_NOT_FOUND);
  OK(cuModuleUnload(module));
  EXPECT(cuFuncLoad(set) == CUDA_ERROR_INVALID_HANDLE);
  return value;
}

RIGHT(ptx_for_the_first_gpus_runs) {
  EXPECT(run_set(".version 1.4 .target sm_10, map_f64_to_f32 .global .f32 out; .entry set {"
                 ".reg .f32 x; mad.f32 x, 2.0, 3.0, 1.0; st.global.f32 [out], x; }") == 0x40E00000);
}

template <class... Numbers>
static std::string bytes_of(Numbers... numbers) {
  return (std::string(reinterpret_cast<const char*>(&numbers), sizeof numbers) + ...);
}

constexpr uint64_t kLz4 = 0x2000;
constexpr uint64_t kForThisTargetAlone = 0x100000;

static std::string entry(const std::string& text, uint32_t target, uint64_t flags = 0) {
  // An LZ4 block of literals alone.
  const std::string payload =
      flags == kLz4 ? "\xf0" + bytes_of(uint8_t(text.size() - 15)) + text : text;
  return bytes_of(0x01010001U, 64U, payload.size(), uint32_t(payload.size()), 0U, 0U, target, 0UL,
                  flags, 0UL, text.size()) +
         payload;
}

static std::string fat(const std::string& entries) {
  return bytes_of(0xBA55ED50U, 0x00100001U, entries.size()) + entries;
}

RIGHT(the_newest_ptx_that_the_gpu_can_run_is_taken) {
  EXPECT(run_set(ptx(1).c_str()) == 1);
  const std::string all = entry(ptx(1), 70) + entry(ptx(2), 80, kLz4) + entry(ptx(3), 75) +
                          entry(ptx(4, "sm_90"), 90) + entry(ptx(5), 75, kForThisTargetAlone);
  EXPECT(run_set(fat(all).data()) == 2);
}

// options: --arch sm_90
RIGHT(ptx_for_this_very_gpu_comes_first) {
  const std::string all =
      entry(ptx(1, "sm_90a"), 90, kForThisTargetAlone) + entry(ptx(2, "sm_90"), 90);
  EXPECT(run_set(fat(all).data()) == 1);
}

NOTED(newer_machine_code_is_listed, "machine code for sm_80", "only PTX for sm_75") {
  std::string machine_code = entry("", 80);
  machine_code[0] = 2;
  EXPECT(run_set(fat(machine_code + entry(ptx(1), 75)).data()) == 1);
}

UNJUDGED(a_fat_binary_has_only_newer_ptx, "only for sm_90", "--arch sm_90", "code=compute_80") {
  run_set(fat(entry(ptx(1, "sm_90"), 90)).data());
}

UNJUDGED(a_text_is_for_a_newer_gpu, "only for sm_100", "Rebuild with") {
  run_set(ptx(1, "sm_100").c_str());
}

NOTED(a_damaged_image_is_refused, "cannot be decompressed", "ends before", "PTX line 4") {
  CUmodule module;
  const std::string whole = fat(entry(ptx(1), 80, kLz4));
  std::string image = whole;
  image[80] = 0x10;
  EXPECT(cuModuleLoadData(&module, image.data()) == CUDA_ERROR_INVALID_IMAGE);
  image = whole;
  image[12] = 1;
  EXPECT(cuModuleLoadData(&module, image.data()) == CUDA_ERROR_INVALID_IMAGE);
  EXPECT(cuModuleLoadData(&module, "junk") == CUDA_ERROR_INVALID_IMAGE);
  EXPECT(cuModuleLoad(&module, "absent.ptx") == CUDA_ERROR_FILE_NOT_FOUND);

  char log[16];
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {log, reinterpret_cast<void*>(sizeof log)};
  EXPECT(cuModuleLoadDataEx(&module, ".version 8.0\n.target sm_80\n\njunk", 2, options, values) ==
         CUDA_ERROR_INVALID_PTX);
  EXPECT(std::string(log) == "PTX line 4: exp");
}

RIGHT(a_link_makes_an_image_that_a_library_loads) {
  std::string parts[] = {
      ".version 8.0 .target sm_80 .extern .func give(); .entry start() { call give; }",
      ".version 8.0 .target sm_80 .visible .global .attribute(.managed) .u32 out;"
      ".visible .func give() { st.global.u32 [out], 9; }"};
  CUlinkState link;
  OK(cuLinkCreate(0, nullptr, nullptr, &link));
  for (std::string& part : parts) {
    OK(cuLinkAddData(link, CU_JIT_INPUT_PTX, part.data(), part.size(), "", 0, nullptr, nullptr));
  }
  void* image = nullptr;
  OK(cuLinkComplete(link, &image, nullptr));
  cudaLibrary_t library;
  OK(cudaLibraryLoadData(&library, image, nullptr, nullptr, 0, nullptr, nullptr, 0));
  OK(cuLinkDestroy(link));

  cudaKernel_t start;
  OK(cudaLibraryGetKernel(&start, library, "start"));
  OK(cudaLaunchKernel(start, 1, 1, nullptr, 0, nullptr));
  OK(cudaDeviceSynchronize());
  void* out = nullptr;
  OK(cudaLibraryGetManaged(&out, nullptr, library, "out"));
  EXPECT(*static_cast<int*>(out) == 9);
  OK(cudaLibraryUnload(library));
}

RIGHT(a_cubin_from_nvrtc_runs) {
  void* const nvrtc = dlopen("libnvrtc.so", RTLD_NOW);
  EXPECT(nvrtc != nullptr);
  const auto call = [&](const char* name, auto... arguments) {
    OK(reinterpret_cast<int (*)(decltype(arguments)...)>(dlsym(nvrtc, name))(arguments...));
  };
  void* program = nullptr;
  const char* option = "-arch=sm_80";
  size_t bytes = 0;
  call("nvrtcCreateProgram", &program,
       "__device__ int out; extern \"C\" __global__ void set() { out = 6; }", "set.cu", 0, nullptr,
       nullptr);
  call("nvrtcCompileProgram", program, 1, &option);
  call("nvrtcGetCUBINSize", program, &bytes);
  std::string cubin(bytes, '\0');
  call("nvrtcGetCUBIN", program, cubin.data());
  EXPECT(cubin.substr(1, 3) == "ELF" && run_set(cubin.data()) == 6);
}
