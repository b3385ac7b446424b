// Arrays, and texture and surface objects.
#include "testing/scenarios.cuh"

__managed__ float seen[4];

__global__ void sample(cudaTextureObject_t texture, float x, float y) {
  seen[0] = tex2D<float>(texture, x, y);  // <- a_texel_is_unwritten the_array_is_freed_first
}

__global__ void fetch(cudaTextureObject_t texture, int x) {
  seen[0] = tex1Dfetch<short>(texture, x);  // <- a_texture_is_destroyed_first
}

__global__ void sample_level(cudaTextureObject_t texture, float level) {
  seen[0] = tex2DLayeredLod<float>(texture, 0.5F, 0.5F, 0, level);
}

__global__ void paint_faces(cudaSurfaceObject_t surface) {
  surfCubemapwrite(float(threadIdx.x), surface, 0, 0, threadIdx.x);
}

__global__ void look_down(cudaTextureObject_t cube) { seen[0] = texCubemap<float>(cube, 0, -1, 0); }

__global__ void paint_layers(cudaSurfaceObject_t surface, float value) {
  const int x = 4 * blockIdx.x, y = blockIdx.y, layer = threadIdx.x;
  surf2DLayeredwrite(value + layer, surface, x, y, layer);  // <- a_write_is_off_the_surface
}

__global__ void shift(cudaSurfaceObject_t surface, int by) {
  const int x = 4 * (threadIdx.x ^ by);
  const float old = surf2Dread<float>(surface, x, 0);  // <- threads_share_a_texel
  surf2Dwrite(old + 1, surface, 4 * threadIdx.x, 0);   // <- threads_share_a_texel
}

static const cudaChannelFormatDesc kFloat = cudaCreateChannelDesc<float>();

static cudaResourceDesc resource_of(cudaArray_t array) {
  cudaResourceDesc resource{cudaResourceTypeArray};
  resource.res.array.array = array;
  return resource;
}

static cudaTextureObject_t texture_of(const cudaResourceDesc& resource,
                                      cudaTextureDesc sampler = {},
                                      const cudaResourceViewDesc* view = nullptr) {
  cudaTextureObject_t texture = 0;
  OK(cudaCreateTextureObject(&texture, &resource, &sampler, view));
  return texture;
}

static cudaSurfaceObject_t surface_of(cudaArray_t array) {
  const cudaResourceDesc resource = resource_of(array);
  cudaSurfaceObject_t surface = 0;
  OK(cudaCreateSurfaceObject(&surface, &resource));
  return surface;
}

/// Of 2 x 2 floats, of which the first row is 1 and 2.
static cudaArray_t half_written_array() {
  cudaArray_t array;
  OK(cudaMallocArray(&array, &kFloat, 2, 2, cudaArraySurfaceLoadStore));
  const float row[] = {1, 2};
  OK(cudaMemcpy2DToArray(array, 0, 0, row, 8, 8, 1, cudaMemcpyHostToDevice));
  return array;
}

static cudaResourceDesc linear_shorts() {
  cudaResourceDesc resource{cudaResourceTypeLinear};
  resource.res.linear = {nullptr, cudaCreateChannelDesc<short>(), 8};
  OK(cudaMalloc(&resource.res.linear.devPtr, 16));
  OK(cudaMemset(resource.res.linear.devPtr, 0xFF, 16));
  return resource;
}

static float result() {
  OK(cudaDeviceSynchronize());
  return seen[0];
}

RIGHT(a_texture_shows_its_array_as_it_is_now) {
  const cudaArray_t array = half_written_array();
  cudaTextureDesc sampler{{cudaAddressModeBorder}, cudaFilterModeLinear};
  sampler.borderColor[0] = 10;
  const cudaTextureObject_t texture = texture_of(resource_of(array), sampler);
  sample<<<1, 1>>>(texture, 0.75F, 0.5F);
  EXPECT(result() == 1.25F);
  shift<<<1, 2>>>(surface_of(array), 0);
  sample<<<1, 1>>>(texture, 2, 0.5F);
  EXPECT(result() == 6.5F);

  cudaTextureDesc told;
  OK(cudaGetTextureObjectTextureDesc(&told, texture));
  EXPECT(std::memcmp(&told, &sampler, sizeof told) == 0);
  OK(cudaDestroyTextureObject(texture));
  OK(cudaFreeArray(array));
}

RIGHT(linear_and_pitched_memory) {
  const cudaTextureObject_t texture = texture_of(linear_shorts());
  fetch<<<1, 1>>>(texture, 3);
  EXPECT(result() == -1);
  fetch<<<1, 1>>>(texture, 4);
  EXPECT(result() == 0);

  cudaResourceDesc resource{cudaResourceTypePitch2D}, told;
  auto& rows = resource.res.pitch2D = {nullptr, kFloat, 1, 2};
  OK(cudaMallocPitch(&rows.devPtr, &rows.pitchInBytes, 4, 2));
  const float column[] = {3, 4};
  OK(cudaMemcpy2D(rows.devPtr, rows.pitchInBytes, column, 4, 4, 2, cudaMemcpyHostToDevice));
  sample<<<1, 1>>>(texture_of(resource), 0.5F, 1.5F);
  EXPECT(result() == 4);
  OK(cudaGetTextureObjectResourceDesc(&told, texture_of(resource)));
  EXPECT(told.res.pitch2D.pitchInBytes == rows.pitchInBytes && told.res.pitch2D.desc.x == 32);
}

RIGHT(a_view_picks_levels_and_layers) {
  cudaResourceDesc resource{cudaResourceTypeMipmappedArray};
  cudaMipmappedArray_t& mipmap = resource.res.mipmap.mipmap;
  OK(cudaMallocMipmappedArray(&mipmap, &kFloat, {4, 2, 3}, 99, cudaArrayLayered));
  cudaArray_t level;
  for (int i = 0; i < 3; ++i) {
    cudaExtent size;
    OK(cudaGetMipmappedArrayLevel(&level, mipmap, i));
    OK(cudaArrayGetInfo(nullptr, &size, nullptr, level));
    EXPECT(size.width == 4 >> i && size.depth == 3);
    paint_layers<<<dim3(size.width, size.height), 3>>>(surface_of(level), 10 * i);
  }
  EXPECT(cudaGetMipmappedArrayLevel(&level, mipmap, 3) == cudaErrorInvalidValue);
  cudaTextureDesc sampler{};
  sampler.normalizedCoords = 1;
  sampler.mipmapFilterMode = cudaFilterModeLinear;
  sampler.maxMipmapLevelClamp = 2;
  const cudaResourceViewDesc view{cudaResViewFormatFloat1, 4, 2, 3, 1, 2, 2, 2};
  sample_level<<<1, 1>>>(texture_of(resource, sampler, &view), 0.5F);
  EXPECT(result() == 17);
  OK(cudaFreeMipmappedArray(mipmap));
}

RIGHT(a_cube_is_painted_by_faces) {
  cudaArray_t cube;
  OK(cudaMalloc3DArray(&cube, &kFloat, {1, 1, 6}, cudaArrayCubemap | cudaArraySurfaceLoadStore));
  paint_faces<<<1, 6>>>(surface_of(cube));
  look_down<<<1, 1>>>(texture_of(resource_of(cube)));
  EXPECT(result() == 3);
}

RIGHT(what_cuda_refuses_is_refused) {
  cudaArray_t array;
  const cudaChannelFormatDesc three =
      cudaCreateChannelDesc(8, 8, 8, 0, cudaChannelFormatKindSigned);
  EXPECT(cudaMallocArray(&array, &three, 1, 1) == cudaErrorInvalidChannelDescriptor);
  EXPECT(cudaMalloc3DArray(&array, &kFloat, {2, 1, 6}, cudaArrayCubemap) == cudaErrorInvalidValue);
  EXPECT(cudaMalloc3DArray(&array, &kFloat, {2, 0, 2}) == cudaErrorInvalidValue);
  EXPECT(cudaMallocArray(&array, &kFloat, 1, 65537) == cudaErrorInvalidValue);

  const cudaChannelFormatDesc bytes = cudaCreateChannelDesc<uchar4>();
  OK(cudaMallocArray(&array, &bytes, 1, 1));
  cudaResourceDesc resource = resource_of(array);
  const cudaTextureDesc blends{{}, cudaFilterModeLinear};
  cudaTextureObject_t texture;
  EXPECT(cudaCreateTextureObject(&texture, &resource, &blends, 0) == cudaErrorInvalidFilterSetting);
  resource = linear_shorts();
  resource.res.linear.devPtr = static_cast<char*>(resource.res.linear.devPtr) + 8;
  EXPECT(cudaCreateTextureObject(&texture, &resource, &blends, 0) == cudaErrorInvalidValue);
}

NOTED(objects_leak, "a texture object is never freed") { texture_of(linear_shorts()); }

UNJUDGED(a_compressed_format_stops_the_run, "compressed") {
  const auto bc1 = cudaCreateChannelDesc<cudaChannelFormatKindUnsignedBlockCompressed1>();
  cudaArray_t array;
  cudaMallocArray(&array, &bc1, 4, 4);
}

WRONG(a_texel_is_unwritten, "uninitialised", "offset 8 of 'cudaMallocArray") {
  sample<<<1, 1>>>(texture_of(resource_of(half_written_array())), 0.5F, 1.5F);
}

WRONG(the_array_is_freed_first, "use-after-free", "cudaFreeArray") {
  const cudaArray_t array = half_written_array();
  const cudaTextureObject_t texture = texture_of(resource_of(array));
  OK(cudaFreeArray(array));  // <- the_array_is_freed_first
  sample<<<1, 1>>>(texture, 0.5F, 0.5F);
}

WRONG(an_array_is_freed_twice, "double-free") {
  const cudaArray_t array = half_written_array();
  OK(cudaFreeArray(array));                     // <- an_array_is_freed_twice
  EXPECT(cudaFreeArray(array) != cudaSuccess);  // <- an_array_is_freed_twice
}

WRONG(a_texture_is_destroyed_first, "fault", "has been destroyed") {
  const cudaTextureObject_t texture = texture_of(linear_shorts());
  OK(cudaDestroyTextureObject(texture));
  fetch<<<1, 1>>>(texture, 0);
}

WRONG(threads_share_a_texel, "race") { shift<<<1, 2>>>(surface_of(half_written_array()), 1); }

WRONG(a_write_is_off_the_surface, "out-of-bounds", "layer 2") {
  cudaArray_t array;
  OK(cudaMalloc3DArray(&array, &kFloat, {1, 1, 2}, cudaArrayLayered | cudaArraySurfaceLoadStore));
  paint_layers<<<1, 3>>>(surface_of(array), 0);
}
