// A plain bilinear sampler with clamped edges. C++, CUDA and OpenCL all compile this one text.
// The including file defines FUNCTION and GLOBAL, and provides floor, fma, min and max.
FUNCTION float bilinear(GLOBAL const float* texels, int width, int height, float u, float v) {
  const float x = fma(u, (float)width, -0.5F);
  const float y = fma(v, (float)height, -0.5F);
  const float left = floor(x);
  const float top = floor(y);
  const int x0 = min(max((int)left, 0), width - 1);
  const int x1 = min(max((int)left + 1, 0), width - 1);
  const int y0 = min(max((int)top, 0), height - 1) * width;
  const int y1 = min(max((int)top + 1, 0), height - 1) * width;
  const float upper = fma(x - left, texels[y0 + x1] - texels[y0 + x0], texels[y0 + x0]);
  const float lower = fma(x - left, texels[y1 + x1] - texels[y1 + x0], texels[y1 + x0]);
  return fma(y - top, lower - upper, upper);
}
