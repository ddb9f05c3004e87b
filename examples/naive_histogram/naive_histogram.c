/* The operator of naive_histogram.py, as a native plugin. cc builds it for the CPU, and nvcc for the GPU too. */
#include <stoker_plugin.h>
#include <string.h>

static const char* describe(const StokerSample* sample) {
  StokerTensor* counts = &sample->outputs[0];
  if (sample->inputs[0].dtype != STOKER_UINT8) return "the image must be uint8.";
  if (sample->arguments[0].integer < 1) return "'n_bins' must be at least 1.";
  counts->dtype = STOKER_INT32;
  counts->ndim = 1;
  counts->shape[0] = sample->arguments[0].integer;
  return NULL;
}

static const char* run_cpu(const StokerSample* sample) {
  const uint8_t* pixels = (const uint8_t*)sample->inputs[0].data;
  int32_t* counts = (int32_t*)sample->outputs[0].data;
  int64_t bins = sample->outputs[0].size;
  int32_t of_value[256] = {0};
  for (int64_t i = 0; i < sample->inputs[0].size; i++) of_value[pixels[i]]++;
  memset(counts, 0, bins * sizeof *counts);
  for (int value = 0; value < 256; value++) counts[value % bins] += of_value[value];
  return NULL;
}

#ifdef __CUDACC__
__global__ void count_pixels(const uint8_t* pixels, int64_t size, int32_t* counts, int64_t bins) {
  for (int64_t i = blockIdx.x * blockDim.x + threadIdx.x; i < size; i += gridDim.x * blockDim.x)
    atomicAdd(&counts[pixels[i] % bins], 1);
}

static const char* run_gpu(const StokerSample* samples, int64_t count, void* handle) {
  cudaStream_t stream = (cudaStream_t)handle;
  for (int64_t n = 0; n < count; n++) {
    const StokerTensor *image = &samples[n].inputs[0], *counts = &samples[n].outputs[0];
    cudaMemsetAsync(counts->data, 0, counts->size * sizeof(int32_t), stream);
    count_pixels<<<32, 256, 0, stream>>>((const uint8_t*)image->data, image->size, (int32_t*)counts->data,
                                         counts->size);
  }
  cudaError_t status = cudaGetLastError();
  return status == cudaSuccess ? NULL : cudaGetErrorString(status);
}
#endif

static const StokerArgument arguments[] = {{"n_bins", "How many bins there are.", STOKER_INTEGER, "24"}};

static const StokerOperator operators[] = {{
    .name = "naive_histogram",
    .doc = "Counts the pixels of a gray image. A pixel of value v goes in bin v % n_bins.",
    .num_inputs = 1,
    .num_outputs = 1,
    .arguments = arguments,
    .num_arguments = 1,
    .is_random = 0,
    .describe = describe,
    .run_cpu = run_cpu,
#ifdef __CUDACC__
    .run_gpu = run_gpu,
#endif
}};

STOKER_PLUGIN(operators)
