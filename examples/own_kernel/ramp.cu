// A colour ramp: linear filtering of one row of texels, clamped at its ends.
template <bool Centred>  // Texel i has its centre at i + 0.5. Forgetting that is a common fault.
__global__ void ramp(float* out, const float* x, int n, const float* texels, int width) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float position = fminf(fmaxf(x[i] - (Centred ? 0.5F : 0), 0), width - 1);
  const int left = min(static_cast<int>(position), width - 1);
  const float fraction = position - left;
  out[i] = (1 - fraction) * texels[left] + fraction * texels[min(left + 1, width - 1)];
}
