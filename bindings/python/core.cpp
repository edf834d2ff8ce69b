// wgk._core: the C++ API as it is. The Python package adds arrays, defaults and documentation.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <exception>
#include <span>
#include <tuple>

#include "api/internal.hpp"
#include "core/elements.hpp"
#include "core/fail.hpp"
#include "core/names.hpp"
#include "gil.hpp"
#include "package/catalog.hpp"
#include "package/package.hpp"
#include "plan/limits.hpp"
#include "plan/planner.hpp"
#include "plan/ports.hpp"
#include "wgk/hub.hpp"
#include "wgk/model.hpp"
#include "wgk/wgk.hpp"

namespace nb = nanobind;

namespace wgk {
namespace {

// Any call may wait for the device's lock, which another thread holds while it waits for the GPU.
using WithoutGil = nb::call_guard<GilRelease>;

template <class Byte>
using Bytes = nb::ndarray<Byte, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

void translate_error(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    // A message may quote a file that is not UTF-8.
    const nb::object message = nb::bytes(error.what()).attr("decode")("utf-8", "backslashreplace");
    const nb::object type = nb::module_::import_("wgk._error").attr("Error");
    PyErr_SetObject(type.ptr(), type(message, static_cast<int>(error.code())).ptr());
  }
}

DType dtype_named(std::string_view name) {
  const std::optional<DType> dtype = parse_dtype(name);
  if (!dtype) {
    fail(ErrorCode::unsupported,
         "WebGPU has no {}: convert the array, as with .astype(\"float32\")", name);
  }
  return *dtype;
}

Value to_value(nb::handle object, std::string_view name, int depth = 0) {
  constexpr int max_depth = 32;  // Ends a list that contains itself.
  if (depth > max_depth) {
    fail(ErrorCode::limit_exceeded, "{} is nested more than {} deep", name, max_depth);
  }
  if (nb::isinstance<nb::bool_>(object)) {
    return nb::cast<bool>(object);
  }
  if (std::int64_t number = 0; nb::isinstance<nb::int_>(object) && nb::try_cast(object, number)) {
    return number;
  }
  if (nb::isinstance<nb::float_>(object)) {
    return nb::cast<double>(object);
  }
  if (nb::isinstance<nb::str>(object)) {
    return nb::cast<std::string>(object);
  }
  if (nb::isinstance<nb::list>(object) || nb::isinstance<nb::tuple>(object)) {
    Value::List items;
    for (const nb::handle item : object) {
      items.push_back(to_value(item, name, depth + 1));
    }
    return items;
  }
  if (nb::isinstance<nb::dict>(object)) {
    Value::Record members;
    for (const auto [key, member] : nb::borrow<nb::dict>(object)) {
      members.emplace_back(nb::str(key).c_str(), to_value(member, name, depth + 1));
    }
    return members;
  }
  if (nb::hasattr(object, "tolist")) {  // NumPy's arrays and scalars.
    return to_value(object.attr("tolist")(), name, depth + 1);
  }
  fail(ErrorCode::invalid_argument, "{} cannot be {}", name, nb::repr(object).c_str());
}

/// Pinned memory is the host's too.
void check_dlpack_device(int type) {
  if (type != nb::device::cpu::value && type != nb::device::cuda_host::value &&
      type != nb::device::rocm_host::value) {
    fail(ErrorCode::unsupported, "the tensor is on DLPack device type {}: copy it to the CPU first",
         type);
  }
}

/// A NumPy view of a DLPack tensor's memory. NumPy cannot import bfloat16, so that is uint16 here.
std::pair<nb::ndarray<nb::numpy, nb::ro>, bool> view_dlpack(const nb::ndarray<nb::ro>& array) {
  check_dlpack_device(array.device_type());
  using Code = nb::dlpack::dtype_code;
  const auto code = static_cast<Code>(array.dtype().code);
  const bool bfloat16 = code == Code::Bfloat;
  if (array.dtype().lanes != 1 || array.dtype().bits % 8 != 0 || code > Code::Bool) {
    fail(ErrorCode::unsupported, "WebGPU has no DLPack type {} of {} bits: convert it to float32",
         array.dtype().code, array.dtype().bits * array.dtype().lanes);
  }
  const std::vector<std::size_t> shape(array.shape_ptr(), array.shape_ptr() + array.ndim());
  return {{array.data(), array.ndim(), shape.data(), nb::cast(array, nb::rv_policy::reference),
           array.stride_ptr(), bfloat16 ? nb::dtype<std::uint16_t>() : array.dtype()},
          bfloat16};
}

std::pair<std::string, std::string> pull(std::string_view repository, bool trust_remote_code) {
  const hub::Snapshot snapshot = hub::pull(repository, {trust_remote_code});
  return {snapshot.folder.string(), snapshot.commit};
}

const package::Manifest& manifest_of(const Kernel& kernel) {
  return api::package_of(kernel)->manifest();
}

const package::Port& input_of(const Kernel& kernel, std::string_view name) {
  const package::Port* port = package::find_named(manifest_of(kernel).inputs, name);
  if (port == nullptr) {
    fail(ErrorCode::invalid_argument, "{} has no input \"{}\"", kernel.name(), name);
  }
  return *port;
}

bool takes_only_floats(const Kernel& kernel, std::string_view input) {
  const package::Port& port = input_of(kernel, input);
  const auto* variable =
      package::find_named(manifest_of(kernel).type_variables, port.type_variable);
  return variable != nullptr ? std::ranges::all_of(variable->allowed, is_float)
                             : is_float(*port.dtype);
}

void check_input_fits(const Kernel& kernel, std::string_view input, std::string_view dtype,
                      Shape shape) {
  plan::check_fits(
      api::planner_of(kernel).device(), manifest_of(kernel).name + ": input", input,
      plan::bound_bytes(input_of(kernel, input), {dtype_named(dtype), std::move(shape)}),
      plan::Holder::buffer);
}

void check_tensor_fits(const Device& device, std::string_view dtype, const Shape& shape) {
  plan::check_fits(device.info(), "a tensor of shape", to_string(shape),
                   plan::bound_bytes({}, {dtype_named(dtype), shape}), plan::Holder::buffer);
}

/// Sorts `values` into inputs, arguments and attributes, by what the manifest calls each name.
Call call_of(const Kernel& kernel, const nb::dict& values) {
  const package::Manifest& manifest = manifest_of(kernel);
  Call call;
  for (const auto [key, value] : values) {
    const std::string name = nb::str(key).c_str();
    if (package::find_named(manifest.inputs, name) != nullptr) {
      call.inputs[name] = nb::cast<Tensor>(value);
    } else if (package::find_named(manifest.arguments, name) != nullptr) {
      call.arguments[name] = to_value(value, name);
    } else if (package::find_named(manifest.attributes, name) != nullptr) {
      call.attributes[name] = to_value(value, name);
    } else {
      std::vector<std::string> known = package::names_of(manifest.inputs);
      for (const auto& names :
           {package::names_of(manifest.arguments), package::names_of(manifest.attributes)}) {
        known.insert(known.end(), names.begin(), names.end());
      }
      fail(ErrorCode::invalid_argument, "{}: {}", manifest.name, unknown_name("name", name, known));
    }
  }
  return call;
}

Tensors run(const Kernel& kernel, const nb::dict& values, std::vector<std::string> wanted,
            Tensors outputs, const nb::dict& tunables, std::string variant) {
  Call call = call_of(kernel, values);
  call.wanted = std::move(wanted);
  call.outputs = std::move(outputs);
  call.variant = std::move(variant);
  for (const auto [key, value] : tunables) {
    const std::string name = nb::str(key).c_str();
    call.tunables[name] = to_value(value, name);
  }
  const GilRelease release;
  return kernel(call);
}

std::vector<std::string> accepting_variants(const Kernel& kernel, const nb::dict& values,
                                            const std::vector<std::string>& wanted) {
  const Call call = call_of(kernel, values);
  plan::Request request;
  request.attributes = call.attributes;
  request.arguments = call.arguments;
  for (const auto& [name, tensor] : call.inputs) {
    request.inputs[name] = {tensor.dtype(), tensor.shape()};
  }
  for (const std::string& name : wanted) {
    request.outputs[name] = std::nullopt;
  }
  return api::planner_of(kernel).accepting_variants(request);
}

/// For int64 that is held in 32 bits, those as a tensor of their own type.
std::optional<Tensor> narrow_view(const Tensor& tensor) {
  if (tensor.storage_dtype() == tensor.dtype() || tensor.storage() == Storage::packed) {
    return std::nullopt;
  }
  return api::view(tensor, 0, tensor.storage_dtype(), tensor.shape());
}

void bind_device(nb::module_& module) {
  nb::class_<DeviceInfo>(module, "DeviceInfo",
                         "An adapter. Features and limits have WebGPU's names.")
      .def_ro("name", &DeviceInfo::name)
      .def_ro("vendor", &DeviceInfo::vendor)
      .def_ro("backend", &DeviceInfo::backend)
      .def_ro("driver", &DeviceInfo::driver)
      .def_ro("is_software", &DeviceInfo::is_software)
      .def_ro("features", &DeviceInfo::features)
      .def_ro("limits", &DeviceInfo::limits);
  module.def("adapters", &Device::adapters, WithoutGil(), "Every adapter, the best first.");

  nb::class_<Device>(module, "Device")
      .def(
          "__init__",
          [](Device* self, std::string adapter, bool default_limits,
             decltype(DeviceOptions::limits) limits, std::vector<std::string> without, bool quiet) {
            new (self) Device({.adapter = std::move(adapter),
                               .default_limits = default_limits,
                               .limits = std::move(limits),
                               .without = std::move(without),
                               .quiet = quiet});
          },
          WithoutGil())
      .def("info", &Device::info, nb::rv_policy::copy)
      .def("check_fits", &check_tensor_fits)
      .def(
          "upload",
          [](const Device& device, std::string_view dtype, Shape shape,
             const Bytes<const std::uint8_t>& bytes) {
            return device.upload(dtype_named(dtype),
                                 std::as_bytes(std::span{bytes.data(), bytes.size()}),
                                 std::move(shape));
          },
          WithoutGil())
      .def(
          "allocate",
          [](const Device& device, std::string_view dtype, Shape shape) {
            return device.allocate(dtype_named(dtype), std::move(shape));
          },
          WithoutGil())
      .def(
          "load",
          [](const Device& device, std::string_view name, bool trust_remote_code) {
            return hub::load(device, name, {trust_remote_code});
          },
          WithoutGil())
      .def(
          "use_profile",
          [](const Device& device, const std::string& file) { device.use_profile(file); },
          WithoutGil())
      .def("never_close", [](const Device& device) { std::ignore = new Device(device); })
      .def("wait", &Device::wait, WithoutGil());
}

void bind_tensor_and_kernel(nb::module_& module) {
  nb::class_<Tensor>(module, "Tensor")
      .def("dtype", [](const Tensor& tensor) { return to_string(tensor.dtype()); })
      .def("shape", &Tensor::shape)
      .def("narrow_view", &narrow_view)
      .def("reshape", &Tensor::reshape, WithoutGil())
      .def(
          "read",
          [](const Tensor& tensor, const Bytes<std::uint8_t>& bytes) {
            tensor.read(tensor.dtype(),
                        std::as_writable_bytes(std::span{bytes.data(), bytes.size()}));
          },
          WithoutGil());

  nb::class_<Kernel>(module, "Kernel")
      .def("name", &Kernel::name)
      .def("inputs", [](const Kernel& self) { return package::names_of(manifest_of(self).inputs); })
      .def("outputs",
           [](const Kernel& self) { return package::names_of(manifest_of(self).outputs); })
      .def("takes_only_floats", &takes_only_floats)
      .def("type_variable",
           [](const Kernel& self, std::string_view input) {
             return input_of(self, input).type_variable;
           })
      .def("is_narrow",
           [](const Kernel& self, std::string_view input) {
             return input_of(self, input).storage.has_value();
           })
      .def("check_fits", &check_input_fits)
      .def("accepting_variants", &accepting_variants)
      .def("run", &run);
}

void bind_model(nb::module_& module) {
  using Path = std::filesystem::path;
  using Packages = std::vector<std::string>;

  nb::class_<ModelPort::Dimension>(module, "Dimension")
      .def_ro("size", &ModelPort::Dimension::size)
      .def_ro("name", &ModelPort::Dimension::name);
  nb::class_<ModelPort>(module, "ModelPort")
      .def_ro("name", &ModelPort::name)
      .def_prop_ro("dtype",
                   [](const ModelPort& port) {
                     return port.dtype ? std::optional(to_string(*port.dtype)) : std::nullopt;
                   })
      .def_ro("shape", &ModelPort::shape)
      .def_ro("has_default", &ModelPort::has_default);

  nb::class_<ModelFile>(module, "ModelFile")
      .def_static(
          "open",
          [](const Path& path, Packages packages, bool fuse) {
            return ModelFile(path, {std::move(packages), fuse});
          },
          WithoutGil())
      .def_static(
          "from_bytes",
          [](const Bytes<const std::uint8_t>& bytes, Packages packages, bool fuse) {
            return ModelFile::from_bytes(std::as_bytes(std::span{bytes.data(), bytes.size()}),
                                         {std::move(packages), fuse});
          },
          WithoutGil())
      .def("inputs", &ModelFile::inputs, nb::rv_policy::copy)
      .def("outputs", &ModelFile::outputs, nb::rv_policy::copy)
      .def("metadata", &ModelFile::metadata);

  nb::class_<Model>(module, "Model")
      .def(
          "__init__",
          [](Model* self, const Device& device, const ModelFile& file) {
            new (self) Model(device, file);
          },
          WithoutGil())
      .def("run", &Model::run, WithoutGil());
}

void bind_language_model(nb::module_& module) {
  nb::class_<GenerateOptions>(module, "GenerateOptions")
      .def(nb::init())
      .def_rw("max_tokens", &GenerateOptions::max_tokens)
      .def_rw("temperature", &GenerateOptions::temperature)
      .def_rw("top_k", &GenerateOptions::top_k)
      .def_rw("top_p", &GenerateOptions::top_p)
      .def_rw("min_p", &GenerateOptions::min_p)
      .def_rw("repetition_penalty", &GenerateOptions::repetition_penalty)
      .def_rw("seed", &GenerateOptions::seed)
      .def_rw("stop_tokens", &GenerateOptions::stop_tokens);

  nb::class_<Generation<RowToken>>(module, "Generation")
      .def(
          "next",
          [](Generation<RowToken>& generation) {
            const std::optional<RowToken> item = generation.next();
            return item ? std::optional(std::pair(item->row, item->token)) : std::nullopt;
          },
          WithoutGil());

  nb::class_<LanguageModel>(module, "LanguageModel")
      .def(
          "__init__",
          [](LanguageModel* self, const Device& device, const std::filesystem::path& path,
             int weights, std::optional<std::int64_t> context, std::int64_t chunk,
             const decltype(LanguageModelOptions::progress)& progress) {
            new (self) LanguageModel(device, path,
                                     {static_cast<Weights>(weights), context, chunk, progress});
          },
          nb::arg(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg(), nb::arg(), WithoutGil())
      .def("context", &LanguageModel::context)
      .def("vocabulary", &LanguageModel::vocabulary)
      .def("defaults", &LanguageModel::defaults)
      .def("logits",
           [](const LanguageModel& model, const std::vector<Token>& tokens) {
             auto logits = std::make_unique<HostTensor>();
             {
               const GilRelease release;
               *logits = model.logits(tokens);
             }
             float* data = elements<float>(*logits).data();
             const nb::capsule owner(logits.release(), [](void* held) noexcept {
               delete static_cast<HostTensor*>(held);
             });
             return nb::ndarray<nb::numpy, float>(
                 data, {tokens.size(), static_cast<std::size_t>(model.vocabulary())}, owner);
           })
      .def("generate_batch", &LanguageModel::generate_batch);
}

}  // namespace
}  // namespace wgk

NB_MODULE(_core, module) {
  nb::register_exception_translator(wgk::translate_error);
  // Python never frees what a daemon thread holds.
  nb::set_leak_warnings(false);
  wgk::GilRelease::watch_for_exit();
  module.attr("__version__") = WGK_VERSION_STRING;
  module.def("check_dlpack_device", &wgk::check_dlpack_device);
  module.def("view_dlpack", &wgk::view_dlpack);
  module.def("pull", &wgk::pull, wgk::WithoutGil());
  module.def("is_model_name", &wgk::hub::is_model_name);
  module.def("fetch", &wgk::hub::fetch, wgk::WithoutGil());
  module.def("fetch_model", &wgk::hub::fetch_model, wgk::WithoutGil());
  module.def("fetch_language_model", &wgk::hub::fetch_language_model, wgk::WithoutGil());
  module.def("operators", [] { return wgk::package::Catalog::builtin().names(); });
  wgk::bind_device(module);
  wgk::bind_tensor_and_kernel(module);
  wgk::bind_model(module);
  wgk::bind_language_model(module);
}
