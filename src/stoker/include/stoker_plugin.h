/* All that a native stoker plugin needs. It is C99, and compiles as C++ and CUDA too. There is nothing to link.
 *
 *   static const StokerOperator operators[] = {...};
 *   STOKER_PLUGIN(operators)
 *
 * An operator's functions are called on several threads at once. They return NULL, or a message that stays valid, and
 * must not throw.
 */
#ifndef STOKER_PLUGIN_H
#define STOKER_PLUGIN_H

#include <stddef.h>
#include <stdint.h>

/* Changes whenever a structure here does. */
#define STOKER_ABI_VERSION 1
#define STOKER_MAX_DIMS 8

/* The numbers of types.DALIDataType. */
enum {
  STOKER_UINT8,
  STOKER_UINT16,
  STOKER_UINT32,
  STOKER_UINT64,
  STOKER_INT8,
  STOKER_INT16,
  STOKER_INT32,
  STOKER_INT64,
  STOKER_FLOAT16,
  STOKER_FLOAT32,
  STOKER_FLOAT64,
  STOKER_BOOL,
  STOKER_BFLOAT16 = 28
};

/* One sample's elements, in C order. */
typedef struct {
  void* data;   /* on the operator's device; NULL during `describe` */
  int64_t size; /* the number of elements */
  int32_t dtype;
  int32_t ndim;
  int64_t shape[STOKER_MAX_DIMS];
  char layout[16]; /* such as "HWC", or "" */
} StokerTensor;

/* An argument's value. A flag is an integer, 0 or 1. */
typedef struct {
  int64_t integer;
  double number;
  const char* text;
} StokerValue;

/* It is in host memory, and lasts until the function returns. */
typedef struct {
  const StokerTensor* inputs;
  StokerTensor* outputs;        /* they start with any values */
  const StokerValue* arguments; /* in the order of their declaration */
  uint64_t seed;                /* of this sample, if the operator is random */
} StokerSample;

enum { STOKER_INTEGER, STOKER_NUMBER, STOKER_FLAG, STOKER_TEXT };

/* Any but a text may vary from sample to sample. */
typedef struct {
  const char* name;
  const char* doc;
  int32_t kind;
  const char* default_value; /* as text, such as "24", "0.5" or "1"; NULL if the argument is required */
} StokerArgument;

typedef const char* (*StokerSampleFunction)(const StokerSample* sample);

typedef struct {
  const char* name;
  const char* doc;
  int32_t num_inputs;
  int32_t num_outputs;
  const StokerArgument* arguments;
  int32_t num_arguments;
  int32_t is_random;
  /* Checks the inputs, and sets each output's dtype, ndim and shape, and its layout if it has one. */
  StokerSampleFunction describe;
  /* Writes every element of the outputs, and changes no input. */
  StokerSampleFunction run_cpu;
  /* NULL, or the same for a batch. All its work must go on `stream`, a cudaStream_t. It need not wait for it. */
  const char* (*run_gpu)(const StokerSample* samples, int64_t count, void* stream);
} StokerOperator;

/* The rest is between STOKER_PLUGIN and stoker. */

#ifdef __cplusplus
#define STOKER_EXPORT_ extern "C" __attribute__((visibility("default")))
#else
#define STOKER_EXPORT_ __attribute__((visibility("default")))
#endif

typedef struct {
  const StokerOperator* operators;
  int64_t count;
  const char* (*each)(StokerSampleFunction function, const StokerSample* samples, int64_t* next, int64_t end);
} StokerPlugin;

/* Runs here so that many samples cost one call from Python. On failure, `next` is the sample that failed. */
static inline const char* stoker_each_(StokerSampleFunction function, const StokerSample* samples, int64_t* next,
                                       int64_t end) {
  for (; *next < end; ++*next) {
    const char* message = function(samples + *next);
    if (message) return message;
  }
  return NULL;
}

/* The version is in the symbol's name, where stoker can see it before any of the library's code runs. */
#define STOKER_ENTRY_NAME_(version) stoker_plugin_abi_##version
#define STOKER_ENTRY_(version) STOKER_ENTRY_NAME_(version)

#define STOKER_PLUGIN(array)                                                     \
  STOKER_EXPORT_ void STOKER_ENTRY_(STOKER_ABI_VERSION)(StokerPlugin * plugin) { \
    plugin->operators = array;                                                   \
    plugin->count = sizeof(array) / sizeof(array[0]);                            \
    plugin->each = stoker_each_;                                                 \
  }

#endif
