#include <algorithm>
#include <filesystem>
#include <set>

#include "api/internal.hpp"
#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/setup.hpp"
#include "cli/tensor_text.hpp"
#include "cli/typed_call.hpp"
#include "core/fail.hpp"
#include "io/tensor_file.hpp"

namespace wgk::cli {
namespace {

constexpr std::string_view printed = "-";

struct Destination {
  std::string output;
  std::string file;
};

std::vector<std::string> required_outputs(const package::Manifest& manifest) {
  std::vector<std::string> names;
  for (const package::Port& port : manifest.outputs) {
    if (!port.optional) {
      names.push_back(port.name);
    }
  }
  return names;
}

/// NAME=FILE, or FILE for an operator's only required output. No name holds a `/` or a `.`.
Destination parse_destination(const package::Manifest& manifest, const std::string& word) {
  const std::size_t end = word.find_first_of("=/.");
  if (end != std::string::npos && word[end] == '=') {
    const std::string hint = fmt::format(" (a file of that whole name is ./{})", word);
    return {output_named(manifest, word.substr(0, end), hint).name, word.substr(end + 1)};
  }
  const std::vector<std::string> required = required_outputs(manifest);
  if (required.size() != 1 || package::find_named(manifest.outputs, word) != nullptr) {
    throw UsageError(fmt::format("-o takes NAME=FILE, not \"{}\"", word));
  }
  return {required.front(), word};
}

/// Any other extension promises another format.
bool may_hold_npy(const std::filesystem::path& file) {
  return !file.empty() &&
         (!file.has_extension() || file.extension() == ".npy" || file.extension() == ".NPY");
}

std::vector<Destination> parse_destinations(const package::Manifest& manifest,
                                            const std::vector<std::string>& words) {
  std::vector<Destination> destinations;
  if (words.empty()) {
    for (const std::string& name : required_outputs(manifest)) {
      destinations.push_back({name, std::string(printed)});
    }
  }
  std::set<std::filesystem::path> files;
  std::set<std::string> outputs;
  for (const std::string& word : words) {
    const auto& [output, file] = destinations.emplace_back(parse_destination(manifest, word));
    if (!may_hold_npy(file)) {
      throw UsageError(
          fmt::format("-o {} needs the name of a .npy file, the only format written, not \"{}\"",
                      output, file));
    }
    if (!outputs.insert(output).second) {
      throw UsageError(fmt::format("-o {} is given twice", output));
    }
    if (file != printed &&
        !files.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(file))).second) {
      throw UsageError(fmt::format("two outputs would be written to \"{}\"", file));
    }
  }
  return destinations;
}

Call upload(const Device& device, const plan::Plan& plan, const TypedCall& typed) {
  const plan::Request& request = typed.request;
  Call call{.attributes = request.attributes,
            .arguments = request.arguments,
            .tunables = request.tunables,
            .variant = request.variant};
  for (const plan::Port& port : plan.ports) {
    const Storage storage = plan::storage_of(port);
    if (const auto given = typed.given.find(port.name); given != typed.given.end()) {
      call.inputs[port.name] = device.upload(given->second(), storage);
    } else if (port.is_input) {
      call.inputs[port.name] =
          device.upload(testing::generate(port.type, typed.random.at(port.name)), storage);
    } else {
      call.outputs[port.name] = device.allocate(port.type.dtype, port.type.shape, storage);
    }
  }
  return call;
}

Value describe(const HostTensor& tensor, const std::string& file) {
  return Value::Record{{"dtype", std::string(to_string(tensor.dtype))},
                       {"shape", tensor.shape},
                       file == printed
                           ? std::pair<std::string, Value>{"values", tensor_values(tensor)}
                           : std::pair<std::string, Value>{"file", file}};
}

}  // namespace

Status run_command(const Options& options) {
  const package::PackagePtr package = open_package(options, options.op);
  const auto destinations = parse_destinations(package->manifest(), options.outputs);
  TypedCall call = parse_call(package, options);
  for (const Destination& destination : destinations) {
    want_output(package->manifest(), destination.output, call.request);
  }

  const Device device(device_options(options));
  const Kernel kernel = api::make_kernel(device, package);
  apply_profile(options, api::planner_of(kernel), call.request);
  // Planning first refuses a bad call before any data is made or uploaded.
  const plan::Plan plan = api::planner_of(kernel).plan(call.request);
  const Tensors outputs = kernel(upload(device, plan, call));

  StagedFiles files;
  Value::Record described;
  std::string text;
  for (const auto& [name, file] : destinations) {
    const HostTensor tensor = outputs.at(name).to_host();
    if (file != printed) {
      io::stage_npy(files, file, tensor);
    }
    if (options.json) {
      described.emplace_back(name, describe(tensor, file));
    } else if (file == printed) {
      text += fmt::format("{}: {} {}\n{}\n", name, to_string(tensor.dtype), to_string(tensor.shape),
                          tensor_text(tensor));
    }
  }
  files.commit();
  if (options.json) {
    print_json(Value::Record{
        {"operator", package->id()}, {"variant", plan.variant}, {"outputs", described}});
  }
  fmt::print("{}", text);
  return Status::success;
}

}  // namespace wgk::cli
