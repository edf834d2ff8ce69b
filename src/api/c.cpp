#include <nlohmann/json.hpp>
#include <ranges>

#include "core/fail.hpp"
#include "core/names.hpp"
#include "core/options.hpp"
#include "core/storage.hpp"
#include "runtime/json_options.hpp"
#include "wgk/language_model.hpp"
#include "wgk/model.hpp"
#include "wgk/wgk.h"

// NOLINTBEGIN(readability-*, bugprone-macro-parentheses)
#define WGK_HANDLE(name, Type) \
  struct name {                \
    Type it;                   \
  };                           \
  void name##_free(name* handle) { delete handle; }

WGK_HANDLE(wgk_error, wgk::Error)
WGK_HANDLE(wgk_device, wgk::Device)
WGK_HANDLE(wgk_tensor, wgk::Tensor)
WGK_HANDLE(wgk_tensors, wgk::Tensors)
WGK_HANDLE(wgk_kernel, wgk::Kernel)
WGK_HANDLE(wgk_model, wgk::Model)
WGK_HANDLE(wgk_language_model, wgk::LanguageModel)
WGK_HANDLE(wgk_generation, wgk::Generation<wgk::Token>)
// NOLINTEND(readability-*, bugprone-macro-parentheses)

static_assert(WGK_NETWORK == static_cast<int>(wgk::ErrorCode::network) &&
              WGK_UINT16 == wgk::dtype_count - 1);

namespace wgk::c {
namespace {

template <class Action>
wgk_error* guarded(Action action) {
  try {
    action();
    return nullptr;
  } catch (const Error& error) {
    return new wgk_error{error};
  } catch (const std::bad_alloc&) {
    return new wgk_error{{ErrorCode::out_of_memory, "the host is out of memory"}};
  } catch (const std::exception& error) {
    return new wgk_error{{ErrorCode::invalid_argument, error.what()}};
  }
}

template <class T>
T* given(T* pointer) {
  if (pointer == nullptr) {
    fail(ErrorCode::invalid_argument, "an argument is NULL");
  }
  return pointer;
}

template <class T>
std::span<T> span_of(T* items, std::size_t count) {
  return {count == 0 ? items : given(items), count};
}

template <class T>
std::vector<T> vector_of(const T* items, std::size_t count) {
  const std::span all = span_of(items, count);
  return {all.begin(), all.end()};
}

template <class Handle, class Make>
wgk_error* made(Handle** result, Make make) {
  return guarded([&] {
    Handle*& place = *given(result);
    place = new Handle{make()};
  });
}

Json parsed(const char* options) {
  return parse_json(options == nullptr ? "{}" : options, "options", ErrorCode::invalid_argument);
}

const char* port_name(const std::vector<ModelPort>& ports, std::size_t index) {
  return index < ports.size() ? ports[index].name.c_str() : nullptr;
}

}  // namespace
}  // namespace wgk::c

using wgk::c::given;
using wgk::c::guarded;
using wgk::c::made;
using wgk::c::parsed;

int wgk_error_code(const wgk_error* error) { return static_cast<int>(error->it.code()); }
const char* wgk_error_message(const wgk_error* error) { return error->it.what(); }

wgk_error* wgk_device_open(const char* options, wgk_device** device) {
  return made(device, [&] {
    wgk::DeviceOptions read;
    wgk::JsonOptions(parsed(options))
        .read("adapter", read.adapter)
        .read("defaultLimits", read.default_limits)
        .read("without", read.without)
        .read("quiet", read.quiet)
        .read("cacheBytes", read.cache_bytes)
        .finish();
    return wgk::Device(read);
  });
}
const char* wgk_device_name(const wgk_device* device) { return device->it.info().name.c_str(); }
wgk_error* wgk_device_wait(const wgk_device* device) {
  return guarded([&] { given(device)->it.wait(); });
}

wgk_error* wgk_tensor_upload(const wgk_device* device, int dtype, const int64_t* shape, size_t rank,
                             const void* data, size_t bytes, wgk_tensor** tensor) {
  return made(tensor, [&] {
    if (static_cast<std::size_t>(dtype) >= wgk::dtype_count) {
      wgk::fail(wgk::ErrorCode::invalid_argument, "{} is no element type", dtype);
    }
    return given(device)->it.upload(static_cast<wgk::DType>(dtype),
                                    wgk::c::span_of(static_cast<const std::byte*>(data), bytes),
                                    wgk::c::vector_of(shape, rank));
  });
}
int wgk_tensor_dtype(const wgk_tensor* tensor) { return static_cast<int>(tensor->it.dtype()); }
size_t wgk_tensor_rank(const wgk_tensor* tensor) { return tensor->it.shape().size(); }
const int64_t* wgk_tensor_shape(const wgk_tensor* tensor) { return tensor->it.shape().data(); }
size_t wgk_tensor_bytes(const wgk_tensor* tensor) {
  return wgk::element_count(tensor->it.shape()) * size_of(tensor->it.dtype());
}
wgk_error* wgk_tensor_read(const wgk_tensor* tensor, void* data, size_t bytes) {
  return guarded([&] {
    const wgk::Tensor& it = given(tensor)->it;
    it.read(it.dtype(), wgk::c::span_of(static_cast<std::byte*>(data), bytes));
  });
}

wgk_error* wgk_tensors_new(wgk_tensors** tensors) {
  return made(tensors, [] { return wgk::Tensors(); });
}
wgk_error* wgk_tensors_set(wgk_tensors* tensors, const char* name, const wgk_tensor* tensor) {
  return guarded([&] { given(tensors)->it.insert_or_assign(given(name), given(tensor)->it); });
}
wgk_error* wgk_tensors_get(const wgk_tensors* tensors, const char* name, wgk_tensor** tensor) {
  return made(tensor, [&] {
    const wgk::Tensors& all = given(tensors)->it;
    if (!all.contains(given(name))) {
      const auto names = std::views::keys(all);
      throw wgk::Error(wgk::ErrorCode::invalid_argument,
                       wgk::unknown_name("tensor", name, std::vector(names.begin(), names.end())));
    }
    return all.at(name);
  });
}
const char* wgk_tensors_name(const wgk_tensors* tensors, size_t index) {
  return index < tensors->it.size()
             ? std::next(tensors->it.begin(), static_cast<std::ptrdiff_t>(index))->first.c_str()
             : nullptr;
}

wgk_error* wgk_kernel_load(const wgk_device* device, const char* name, wgk_kernel** kernel) {
  return made(kernel, [&] { return given(device)->it.load(given(name)); });
}
wgk_error* wgk_kernel_call(const wgk_kernel* kernel, const wgk_tensors* inputs, const char* options,
                           wgk_tensors** outputs) {
  return made(outputs, [&] {
    wgk::Call call = wgk::runtime::call_options(parsed(options));
    call.inputs = given(inputs)->it;
    return given(kernel)->it(call);
  });
}

wgk_error* wgk_model_load(const wgk_device* device, const char* path, const char* options,
                          wgk_model** model) {
  return made(model, [&] {
    wgk::ModelOptions read;
    wgk::JsonOptions(parsed(options))
        .read("packages", read.packages)
        .read("fuse", read.fuse)
        .finish();
    return wgk::Model(given(device)->it, given(path), read);
  });
}
const char* wgk_model_input(const wgk_model* model, size_t index) {
  return wgk::c::port_name(model->it.file().inputs(), index);
}
const char* wgk_model_output(const wgk_model* model, size_t index) {
  return wgk::c::port_name(model->it.file().outputs(), index);
}
wgk_error* wgk_model_run(const wgk_model* model, const wgk_tensors* inputs, wgk_tensors** outputs) {
  return made(outputs, [&] { return given(model)->it.run(given(inputs)->it); });
}

wgk_error* wgk_language_model_load(const wgk_device* device, const char* path, const char* options,
                                   wgk_language_model** model) {
  return made(model, [&] {
    return wgk::LanguageModel(given(device)->it, given(path),
                              wgk::runtime::language_model_options(parsed(options)));
  });
}
wgk_error* wgk_generate(const wgk_language_model* model, const int64_t* prompt, size_t length,
                        const char* options, wgk_generation** generation) {
  return made(generation, [&] {
    return given(model)->it.generate(wgk::c::vector_of(prompt, length),
                                     wgk::runtime::generate_options(parsed(options)));
  });
}
wgk_error* wgk_generation_next(wgk_generation* generation, int64_t* token) {
  return guarded([&] {
    int64_t& place = *given(token);
    place = given(generation)->it.next().value_or(-1);
  });
}
