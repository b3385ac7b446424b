__global__ void forward(float* y, const float* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = x[i] / (1 + expf(-x[i]));
}
template <bool Whole>  // The slope has two terms. Dropping the second is a common fault.
__global__ void adjoint(float* dx, const float* dy, const float* x, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i >= n) return;
  const float e = expf(-x[i]), s = 1 / (1 + e);
  dx[i] += dy[i] * (s + (Whole ? x[i] * s * s * e : 0));
}
