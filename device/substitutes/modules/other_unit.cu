// The second object that modules_test.cu is linked from.
__device__ int shared_total = 40;

static __device__ int own = 2;
static __device__ __noinline__ int own_value() { return own; }

__device__ int other_units_value() { return own_value(); }

__device__ void store_at(int* to, int index) { to[index] = 1; }
