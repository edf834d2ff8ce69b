/* wgk for C, and for the languages that bind to C.
 *
 * A function that can fail returns an error, which the caller frees, or NULL. It then leaves its
 * result unset. Each handle is freed once, in any order; freeing NULL does nothing. What a handle
 * lends lasts as long as the handle. Text is UTF-8, and `options` is a JSON object or NULL.
 * Any thread may use a handle, but only one at a time may change a wgk_tensors or a wgk_generation.
 */
#ifndef WGK_H
#define WGK_H

/* NOLINTBEGIN(modernize-*, readability-*) */
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wgk_error wgk_error;
typedef struct wgk_device wgk_device;
typedef struct wgk_tensor wgk_tensor;
typedef struct wgk_tensors wgk_tensors;
typedef struct wgk_kernel wgk_kernel;
typedef struct wgk_model wgk_model;
typedef struct wgk_language_model wgk_language_model;
typedef struct wgk_generation wgk_generation;

/* New codes and types are only ever appended. */
enum {
  WGK_INVALID_ARGUMENT,
  WGK_INVALID_PACKAGE,
  WGK_INVALID_FILE,
  WGK_UNSUPPORTED,
  WGK_LIMIT_EXCEEDED,
  WGK_NO_ADAPTER,
  WGK_SHADER,
  WGK_VALIDATION,
  WGK_OUT_OF_MEMORY,
  WGK_DEVICE_LOST,
  WGK_NETWORK
};
enum {
  WGK_FLOAT32,
  WGK_FLOAT16,
  WGK_BFLOAT16,
  WGK_INT8,
  WGK_INT16,
  WGK_INT32,
  WGK_INT64,
  WGK_UINT8,
  WGK_UINT32,
  WGK_UINT64,
  WGK_BOOL,
  WGK_UINT16
};

int wgk_error_code(const wgk_error* error);
const char* wgk_error_message(const wgk_error* error);
void wgk_error_free(wgk_error* error);

/* Options: adapter, defaultLimits, without, quiet, cacheBytes. */
wgk_error* wgk_device_open(const char* options, wgk_device** device);
const char* wgk_device_name(const wgk_device* device);
/* Submits the pending calls, and waits until the GPU is idle. */
wgk_error* wgk_device_wait(const wgk_device* device);
void wgk_device_free(wgk_device* device);

/* Copies `bytes` of row-major elements. */
wgk_error* wgk_tensor_upload(const wgk_device* device, int dtype, const int64_t* shape, size_t rank,
                             const void* data, size_t bytes, wgk_tensor** tensor);
int wgk_tensor_dtype(const wgk_tensor* tensor);
size_t wgk_tensor_rank(const wgk_tensor* tensor);
const int64_t* wgk_tensor_shape(const wgk_tensor* tensor);
/* Of its elements on the host. */
size_t wgk_tensor_bytes(const wgk_tensor* tensor);
/* Waits for the calls that write it. */
wgk_error* wgk_tensor_read(const wgk_tensor* tensor, void* data, size_t bytes);
void wgk_tensor_free(wgk_tensor* tensor);

/* Tensors by name, in the order of their names. It shares a tensor's data with the handle. */
wgk_error* wgk_tensors_new(wgk_tensors** tensors);
wgk_error* wgk_tensors_set(wgk_tensors* tensors, const char* name, const wgk_tensor* tensor);
wgk_error* wgk_tensors_get(const wgk_tensors* tensors, const char* name, wgk_tensor** tensor);
/* NULL past the last. */
const char* wgk_tensors_name(const wgk_tensors* tensors, size_t index);
void wgk_tensors_free(wgk_tensors* tensors);

/* A built-in operator, or the package in a folder. */
wgk_error* wgk_kernel_load(const wgk_device* device, const char* name, wgk_kernel** kernel);
/* Options: attrs, args, wanted (optional outputs), tunables, variant. */
wgk_error* wgk_kernel_call(const wgk_kernel* kernel, const wgk_tensors* inputs, const char* options,
                           wgk_tensors** outputs);
void wgk_kernel_free(wgk_kernel* kernel);

/* Options: packages, fuse. */
wgk_error* wgk_model_load(const wgk_device* device, const char* path, const char* options,
                          wgk_model** model);
/* In the file's order, and NULL past the last. */
const char* wgk_model_input(const wgk_model* model, size_t index);
const char* wgk_model_output(const wgk_model* model, size_t index);
wgk_error* wgk_model_run(const wgk_model* model, const wgk_tensors* inputs, wgk_tensors** outputs);
void wgk_model_free(wgk_model* model);

/* Options: weights ("int8" or "int4"), context, chunk. */
wgk_error* wgk_language_model_load(const wgk_device* device, const char* path, const char* options,
                                   wgk_language_model** model);
void wgk_language_model_free(wgk_language_model* model);
/* Options: maxTokens, temperature, topK, topP, minP, repetitionPenalty, seed, stopTokens. */
wgk_error* wgk_generate(const wgk_language_model* model, const int64_t* prompt, size_t length,
                        const char* options, wgk_generation** generation);
/* Waits for a token, or gives -1 after the last. */
wgk_error* wgk_generation_next(wgk_generation* generation, int64_t* token);
/* Stops it, if it has not ended. */
void wgk_generation_free(wgk_generation* generation);

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-*) */

#endif
