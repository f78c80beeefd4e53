// Runs convolutions by cuDNN. The first call for a shape times several plans, and the choice is kept.
#include "nn/cudnn_plan.cuh"

#include <chrono>
#include <map>
#include <sstream>
#include <string>

enum { TIMED_PLANS = 8, TIMED_RUNS = 3 };

static cudnnHandle_t cudnn;
static std::map<std::string, int64_t> chosen;
// Never destroyed: at exit, cuDNN may be gone before it. An empty plan means that there is none.
static auto &plans = *new std::map<std::string, Plan>;

static Status checked(cudnnStatus_t result) {
  REQUIRE(result == CUDNN_STATUS_SUCCESS, "cuDNN failed: %s", cudnnGetErrorString(result));
  return STATUS_OK;
}

Status cudnn_start() {
  REQUIRE(cudnnGetVersion() >= 90000,
          "this cuDNN is version %zu; put cuDNN 9 on LD_LIBRARY_PATH, or use the device 'cpu'", cudnnGetVersion());
  TRY(checked(cudnnCreate(&cudnn)));
  return checked(cudnnSetStream(cudnn, cuda_stream));
}

const char *cudnn_choices(const char *restored) {
  static std::string text;
  std::istringstream lines(restored ? restored : "");
  std::string key;
  for (int64_t number = 0; lines >> key >> number;) chosen.emplace(key, number);
  text.clear();
  for (const auto &[name, number] : chosen) text += name + " " + std::to_string(number) + "\n";
  return text.c_str();
}

// A plan's number means something only to the same cuDNN on the same model of GPU.
static std::string key_of(const Conv *conv) {
  const int64_t *x = conv->input->size, *w = conv->weight->size;
  const ConvSettings &s = conv->settings;
  std::string key = cuda.instructions;
  for (char &letter : key) letter = letter == ' ' ? '_' : letter;
  for (const int64_t part :
       {(int64_t)cudnnGetVersion(), (int64_t)conv->pass, (int64_t)conv->input->dtype, x[0], x[1], x[2], x[3], w[0],
        w[1], w[2], w[3], s.stride[0], s.stride[1], s.padding[0], s.padding[1], s.dilation[0], s.dilation[1]})
    key += "," + std::to_string(part);
  return key;
}

static Status execute(const Conv *conv, const Plan &plan) {
  TEMPORARY(workspace);
  TRY(create(&workspace, UINT8, {plan.workspace_bytes}));
  void *addresses[] = {conv->input->data, conv->weight->data, conv->output->data};
  const Descriptor pack = Describing(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
                              .set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, {INPUT_ID, WEIGHT_ID, OUTPUT_ID})
                              .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, 3, addresses)
                              .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, 1, &workspace.data)
                              .finish();
  REQUIRE(pack, "cuDNN refused a convolution's tensors");
  return checked(cudnnBackendExecute(cudnn, plan.plan.get(), pack.get()));
}

// Infinite for a plan that cannot run, as when its workspace does not fit.
static double seconds_of(const Conv *conv, const Plan &plan) {
  if (execute(conv, plan) != STATUS_OK || cuda.wait() != STATUS_OK) return INFINITY;
  const auto began = std::chrono::steady_clock::now();
  for (int run = 0; run < TIMED_RUNS; run++) execute(conv, plan);
  return cuda.wait() == STATUS_OK ? std::chrono::duration<double>(std::chrono::steady_clock::now() - began).count()
                                  : INFINITY;
}

static Status choose(const Conv *conv, const std::string &key, Plan *best) {
  REQUIRE(!cuda_is_recording(), "a step that is replayed as a graph met a new convolution");
  TRY(cuda.wait());
  const auto known = chosen.find(key);
  std::vector<Plan> candidates;
  if (known != chosen.end()) candidates = cudnn_plans(conv, {cudnn, nullptr}, 1, known->second);
  if (candidates.empty()) candidates = cudnn_plans(conv, {cudnn, nullptr}, TIMED_PLANS);
  double least = INFINITY;
  for (const Plan &candidate : candidates) {
    const double seconds = seconds_of(conv, candidate);
    if (seconds >= least) continue;
    least = seconds;
    *best = candidate;
  }
  if (best->plan) chosen[key] = best->number;
  // If there were plans and none ran, the last one's message stands.
  return best->plan || candidates.empty() ? STATUS_OK : STATUS_NO_MEMORY;
}

Status cudnn_conv(const Conv *conv, bool *done) {
  const std::string key = key_of(conv);
  if (!plans.count(key)) {
    Plan best = {};
    TRY(choose(conv, key, &best));
    plans[key] = best;
  }
  *done = plans[key].plan != nullptr;
  return *done ? execute(conv, plans[key]) : STATUS_OK;
}
