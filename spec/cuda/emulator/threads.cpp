// Runs a grid's threads in turn. Threads that meet at barriers each get a fibre; others are plain calls.
// With NEPHOS_EMULATOR_ORDER=reversed, blocks and threads go last to first: a missing barrier shows in only one order.
#include <cstdlib>
#include <cuda_runtime.h>
#include <string_view>
#include <ucontext.h>
#include <vector>

dim3 threadIdx, blockIdx, gridDim;

enum { STACK_BYTES = 1 << 17 };

struct Fibre {
  ucontext_t context;
  std::vector<char> stack = std::vector<char>(STACK_BYTES);
  bool finished;
};

static ucontext_t scheduler;
static Fibre *running;
static const std::function<void()> *current_kernel;
static bool barrier_missed;

void __syncthreads() {
  if (running)
    swapcontext(&running->context, &scheduler);
  else
    barrier_missed = true;
}

static void start(Fibre &fibre) {
  getcontext(&fibre.context);
  fibre.context.uc_stack.ss_sp = fibre.stack.data();
  fibre.context.uc_stack.ss_size = STACK_BYTES;
  fibre.context.uc_link = &scheduler;
  fibre.finished = false;
  makecontext(
      &fibre.context, [] { (*current_kernel)(), running->finished = true; }, 0);
}

static void resume(Fibre &fibre) {
  running = &fibre;
  swapcontext(&scheduler, &fibre.context);
  running = nullptr;
}

cudaError_t emulate_grid(unsigned blocks, unsigned threads, const std::function<void()> &kernel) {
  static std::vector<Fibre> fibres(threads);
  const char *order = getenv("NEPHOS_EMULATOR_ORDER");
  const bool reversed = order && std::string_view(order) == "reversed";
  const auto place = [=](unsigned turn, unsigned count) { return reversed ? count - 1 - turn : turn; };
  current_kernel = &kernel;
  barrier_missed = false;
  gridDim = blocks;
  for (unsigned block = 0; block < blocks; block++) {
    blockIdx = place(block, blocks);
    threadIdx = place(0, threads);
    start(fibres[0]);
    resume(fibres[0]);
    const bool has_barriers = !fibres[0].finished;
    for (unsigned turn = 1; turn < threads; turn++) {
      threadIdx = place(turn, threads);
      if (has_barriers)
        start(fibres[turn]), resume(fibres[turn]);
      else
        kernel();
    }
    while (has_barriers) {
      for (unsigned turn = 1; turn < threads; turn++) barrier_missed |= fibres[turn].finished != fibres[0].finished;
      if (barrier_missed || fibres[0].finished) break;
      for (unsigned turn = 0; turn < threads; turn++) threadIdx = place(turn, threads), resume(fibres[turn]);
    }
    if (barrier_missed) return cudaErrorBarrier;
  }
  return cudaSuccess;
}
