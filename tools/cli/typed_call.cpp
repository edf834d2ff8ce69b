#include "cli/typed_call.hpp"

#include <algorithm>
#include <set>

#include "cli/console.hpp"
#include "cli/setup.hpp"
#include "cli/tensor_word.hpp"
#include "cli/words.hpp"
#include "core/elements.hpp"
#include "core/fail.hpp"
#include "core/names.hpp"
#include "io/tensor_file.hpp"

namespace wgk::cli {
namespace {

void set_input(TypedCall& call, const std::string& name, std::string_view text, std::uint64_t seed,
               const io::ReadOptions& options) {
  if (const std::optional<plan::TensorType> type = random_type(text)) {
    call.random[name] = random_data(type->dtype, seed);
    call.request.inputs[name] = *type;
    return;
  }
  const HostTensor header = read_tensor(text, {.cast = options.cast, .header_only = true});
  call.request.inputs[name] = {header.dtype, header.shape};
  call.given[name] = [text = std::string(text), options] { return read_tensor(text, options); };
}

/// Returns false if the manifest has no such name.
bool assign(TypedCall& call, const package::Manifest& manifest, const std::string& name,
            const std::string& text, std::optional<DType> cast) {
  if (const auto* input = package::find_named(manifest.inputs, name)) {
    // Indices and masks keep their types beside data that is cast.
    const bool takes_cast =
        cast && (package::accepts(manifest, *input, *cast) || input->storage == cast);
    set_input(call, name, text, static_cast<std::uint64_t>(input - manifest.inputs.data()),
              {.cast = takes_cast ? cast : std::nullopt});
  } else if (const auto* attribute = package::find_named(manifest.attributes, name)) {
    const bool is_text = attribute->default_value &&
                         std::holds_alternative<std::string>(attribute->default_value->data());
    call.request.attributes[name] = is_text ? Value(text) : parse_value("the value", text);
  } else if (const auto* argument = package::find_named(manifest.arguments, name)) {
    const bool is_text = argument->kind == package::Argument::Kind::string;
    call.request.arguments[name] = is_text ? Value(text) : parse_value("the value", text);
  } else if (package::find_named(manifest.outputs, name) != nullptr) {
    if (text.find(':') == std::string::npos) {
      fail(ErrorCode::invalid_argument, "this is an output; wgk run writes it with -o {}={}", name,
           text);
    }
    call.request.outputs[name] = parse_tensor_type(text);
  } else {
    return false;
  }
  return true;
}

std::vector<std::string> assignable_names(const package::Manifest& manifest) {
  std::vector<std::string> names = package::names_of(manifest.inputs);
  for (const auto& more :
       {package::names_of(manifest.attributes), package::names_of(manifest.arguments)}) {
    names.insert(names.end(), more.begin(), more.end());
  }
  return names;
}

}  // namespace

testing::Data random_data(DType dtype, std::uint64_t seed) {
  return {.kind = is_float(dtype) ? testing::Data::Kind::normal : testing::Data::Kind::randint,
          .seed = seed};
}

TypedCall parse_call(const package::Manifest& manifest, const std::vector<std::string>& words,
                     const std::string& cast) {
  const std::optional<DType> type = cast.empty() ? std::nullopt : std::optional(parse_type(cast));
  TypedCall call;
  std::set<std::string> seen;
  for (const std::string& word : words) {
    const auto [name, text] = split_assignment(word);
    if (!seen.insert(name).second) {
      throw UsageError(fmt::format("{} is given twice", name));
    }
    try {
      if (assign(call, manifest, name, text, type)) {
        continue;
      }
    } catch (const Error& error) {
      fail(error.code(), "{}: {}: {}", manifest.name, name, error.what());
    }
    fail(ErrorCode::invalid_argument, "{}: {}", manifest.name,
         unknown_name("input or attribute", name, assignable_names(manifest)));
  }
  if (type && std::ranges::none_of(call.request.inputs,
                                   [&](const auto& input) { return input.second.dtype == type; })) {
    fail(ErrorCode::invalid_argument,
         "{}: --cast {} converts nothing: no input that takes it is a file or a plain list",
         manifest.name, cast);
  }
  return call;
}

TypedCall parse_call(const package::PackagePtr& package, const Options& options) {
  TypedCall call = parse_call(package->manifest(), options.words, options.cast);
  call.request.variant = options.variant;
  call.request.tunables = parse_tunables(options.tunables, {&package, 1});
  return call;
}

const package::Port& output_named(const package::Manifest& manifest, const std::string& name,
                                  std::string_view hint) {
  const package::Port* port = package::find_named(manifest.outputs, name);
  if (port == nullptr) {
    fail(ErrorCode::invalid_argument, "{}: {}{}", manifest.name,
         unknown_name("output", name, package::names_of(manifest.outputs)), hint);
  }
  return *port;
}

void want_output(const package::Manifest& manifest, const std::string& name,
                 plan::Request& request) {
  if (output_named(manifest, name).optional) {
    request.outputs.try_emplace(name);
  }
}

plan::Request parse_request(const package::PackagePtr& package, const Options& options) {
  plan::Request request = parse_call(package, options).request;
  for (const std::string& output : options.outputs) {
    want_output(package->manifest(), output, request);
  }
  return request;
}

bool apply_profile(const Options& options, const plan::Planner& planner, plan::Request& request) {
  const std::string forced = request.variant;
  request = plan::chosen(profile_chooser(options, planner.device()), planner.package(), request);
  return request.variant != forced;
}

}  // namespace wgk::cli
