// Enough of CUDA to run the generated kernels on a CPU. A block's threads are coroutines.
#include <string.h>
#include <ucontext.h>

// math.h would take longer to compile than all the rest.
#define UNARY(name) extern "C" float name##f(float); extern "C" double name(double);
#define BINARY(name) extern "C" float name##f(float, float); extern "C" double name(double, double);
UNARY(fabs) UNARY(floor) UNARY(rint) UNARY(sqrt) UNARY(exp) UNARY(expm1) UNARY(log) UNARY(log1p)
UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan)
UNARY(sinh) UNARY(cosh) UNARY(tanh) UNARY(asinh) UNARY(acosh) UNARY(atanh)
BINARY(fmod) BINARY(pow) BINARY(atan2)
extern "C" float fmaf(float, float, float);

#define __device__
#define __global__
#define __shared__ static
#define __launch_bounds__(threads)
#define __ffs __builtin_ffs
#define __float2int_rz (int)
#define __float2uint_rz (unsigned)
#define __float2ll_rz (long long)
#define __float2ull_rz (unsigned long long)
#define __double2int_rz (int)
#define __double2uint_rz (unsigned)
#define __double2ll_rz (long long)
#define __double2ull_rz (unsigned long long)

static struct { unsigned x; } blockIdx, threadIdx;
static ucontext_t scheduler, fibers[1024];
static bool finished[1024], votes[1024];
static char stacks[1024][32768];

// Threads take turns, so each runs to its next barrier before any goes past one.
static void __syncthreads() { swapcontext(&fibers[threadIdx.x], &scheduler); }

static unsigned __ballot_sync(unsigned, bool vote) {
  votes[threadIdx.x] = vote;
  __syncthreads();
  unsigned ballot = 0;
  for (unsigned lane = 0; lane < 32; ++lane)
    ballot |= (unsigned)votes[threadIdx.x / 32 * 32 + lane] << lane;
  __syncthreads();
  return ballot;
}

template <class T> static void atomicAdd(T* total, T term) { *total += term; }

static float from_float16(unsigned short x) { _Float16 y; memcpy(&y, &x, 2); return y; }
static unsigned short to_float16(float x) {
  _Float16 y = x; unsigned short z; memcpy(&z, &y, 2); return z;
}

static unsigned long long* words;
static void (*kernel)(...);
static void call_kernel() {
#define EIGHT(w) (w)[0], (w)[1], (w)[2], (w)[3], (w)[4], (w)[5], (w)[6], (w)[7]
#define MANY(w) EIGHT(w), EIGHT(w + 8), EIGHT(w + 16), EIGHT(w + 24)
  kernel(MANY(words), MANY(words + 32), MANY(words + 64));
  finished[threadIdx.x] = true;
}

// `arguments` has 96 words. Blocks and threads run backward, so no kernel can count on an order.
extern "C" void launch(void (*function)(...), unsigned blocks, unsigned threads,
                       unsigned long long* arguments, bool has_barriers) {
  kernel = function, words = arguments;
  for (blockIdx.x = blocks; blockIdx.x--;) {
    for (threadIdx.x = threads; threadIdx.x--;) {
      if (!has_barriers) { call_kernel(); continue; }
      ucontext_t* fiber = &fibers[threadIdx.x];
      finished[threadIdx.x] = false;
      getcontext(fiber);
      fiber->uc_stack = {stacks[threadIdx.x], 0, sizeof stacks[0]};
      fiber->uc_link = &scheduler;
      makecontext(fiber, call_kernel, 0);
    }
    for (bool any = has_barriers; any;) {
      any = false;
      for (threadIdx.x = threads; threadIdx.x--;)
        if (!finished[threadIdx.x]) any = true, swapcontext(&scheduler, &fibers[threadIdx.x]);
    }
  }
}
