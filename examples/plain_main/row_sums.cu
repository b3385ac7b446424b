__global__ void row_sums(float* out, const float* a, int rows, int columns) {
  const int row = blockIdx.x * blockDim.x + threadIdx.x;
  if (row >= rows) return;
  float sum = 0;
  for (int column = 0; column < columns; ++column) sum += a[row * columns + column];
  out[row] = sum;
}
