#include "cli/model_call.hpp"

#include <algorithm>
#include <functional>

#include "api/internal.hpp"
#include "cli/console.hpp"
#include "cli/setup.hpp"
#include "cli/tensor_word.hpp"
#include "cli/words.hpp"
#include "core/elements.hpp"
#include "core/fail.hpp"
#include "core/names.hpp"
#include "testing/data.hpp"
#include "wgk/hub.hpp"

namespace wgk::cli {
namespace {

ModelFile open_file(const std::string& name, const Options& options) {
  if (!options.variant.empty() || !options.tunables.empty() || !options.kernels.empty()) {
    throw UsageError(
        "--variant, --tunable and --kernels are for operators; a model takes --package and "
        "--profile");
  }
  ModelOptions model_options{.fuse = !options.no_fuse};
  for (const std::string& package : options.packages) {
    model_options.packages.push_back(locate(options, package));
  }
  if (!hub::is_model_name(name)) {
    return ModelFile(name, model_options);
  }
  Progress progress;
  const auto show = std::bind_front(&Progress::show_bytes, &progress);
  return ModelFile(hub::fetch_model(name, show), model_options);
}

/// Integers are 0 or 1, which serve as a token, an index and a mask.
HostTensor random_input(const plan::TensorType& type, std::uint64_t seed) {
  using Kind = testing::Data::Kind;
  return testing::generate(type, is_float(type.dtype)
                                     ? testing::Data{.kind = Kind::normal, .seed = seed}
                                     : testing::Data{.kind = Kind::randint,
                                                     .min = testing::Number{0},
                                                     .max = testing::Number{1},
                                                     .seed = seed});
}

}  // namespace

bool names_model(const std::string& word) {
  return hub::is_model_name(word) ||
         (word.ends_with(".onnx") && !std::filesystem::is_directory(word)) ||
         (is_file(word) && word.find('/') != std::string::npos);
}

ModelCall::ModelCall(const std::string& its_name, const std::vector<std::string>& words,
                     const Options& options)
    : name(its_name), file(open_file(its_name, options)) {
  const std::optional<DType> cast =
      options.cast.empty() ? std::nullopt : std::optional(parse_type(options.cast));
  const auto reading = [&](const ModelPort& port) {
    return io::ReadOptions{.cast = cast == port.dtype ? cast : std::nullopt};
  };
  std::vector<std::string> archives;
  for (const std::string& word : words) {
    if (word.ends_with(".npz") && (is_file(word) || word.find('=') == std::string::npos)) {
      archives.push_back(word);
      continue;
    }
    const auto [input, text] = split_assignment(word);
    const ModelPort* port = package::find_named(file.inputs(), input);
    if (port == nullptr) {
      throw Error(ErrorCode::invalid_argument,
                  unknown_name("input", input, package::names_of(file.inputs())));
    }
    if (inputs.contains(input)) {
      throw UsageError(fmt::format("{} is given twice", input));
    }
    try {
      const std::optional<plan::TensorType> random = random_type(text);
      inputs[input] = random
                          ? random_input(*random, inputs.size())
                          : read_tensor(text, reading(*port), port->dtype.value_or(DType::float32));
    } catch (const Error& error) {
      throw prefixed(input, error);
    }
  }
  for (const std::string& archive : archives) {
    for (const auto& [input, bytes] : read_npz(archive)) {
      if (const ModelPort* port = package::find_named(file.inputs(), input); port == nullptr) {
        note(fmt::format("{}: {:.100?} is no input of the model, and is left out", archive, input));
      } else if (!inputs.contains(input)) {
        inputs[input] = io::parse_npy(bytes, fmt::format("{}:{}", archive, input), reading(*port));
      }
    }
  }
  if (cast && std::ranges::count(file.inputs(), cast, &ModelPort::dtype) == 0) {
    fail(ErrorCode::invalid_argument,
         "--cast {} converts nothing: no input of the model has that type", options.cast);
  }
  api::check_inputs(file, inputs);
}

Model ModelCall::open(const Options& options) const {
  const Device device(device_options(options));
  api::set_chooser(device, profile_chooser(options, device.info()));
  return {device, file};
}

Tensors ModelCall::upload(const Device& device) const {
  Tensors tensors;
  for (const auto& [input, tensor] : inputs) {
    tensors.emplace(input, device.upload(tensor));
  }
  return tensors;
}

}  // namespace wgk::cli
