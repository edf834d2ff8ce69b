#include "requests.hpp"

#include "core/device_json.hpp"
#include "folder.hpp"
#include "runtime/generation.hpp"
#include "runtime/json_options.hpp"

namespace wgk::web {
namespace {

using ModelPtr = std::shared_ptr<runtime::ModelState>;
using LanguagePtr = std::shared_ptr<runtime::LanguageState>;
using GenerationPtr = std::shared_ptr<runtime::GenerationState>;

ContextPtr context_of(const Json& request) { return held<ContextPtr>(request.at("context")); }

/// JSON has no infinity, so a number may come as {"$number": TEXT}.
Json with_numbers(Json json) {
  if (json.is_object() && json.contains("$number")) {
    const std::string text = json["$number"];
    return Json::accept(text) ? Json::parse(text) : Json(std::strtod(text.c_str(), nullptr));
  }
  if (json.is_structured()) {
    for (Json& member : json) {
      member = with_numbers(std::move(member));
    }
  }
  return json;
}

Json describe(const std::vector<ModelPort>& ports) {
  Json list = Json::array();
  for (const ModelPort& port : ports) {
    Json shape = Json::array();
    for (const auto& [size, name] : port.shape.value_or(std::vector<ModelPort::Dimension>())) {
      shape.push_back(size ? Json(*size) : Json(name));
    }
    list.push_back({{"name", port.name},
                    {"type", port.dtype ? to_string(*port.dtype) : ""},
                    {"shape", shape},
                    {"hasDefault", port.has_default}});
  }
  return list;
}

Task<Json> open_device(const Json& request) {
  Object device = object_of(request.at("device"));
  host::retain(device);
  const auto context = std::make_shared<runtime::Context>(
      gpu::backend::OpenDevice{gpu::Owned<WGPUDevice>(static_cast<WGPUDevice>(device))}, nullptr,
      nullptr, runtime::Budget(DeviceOptions().cache_bytes));
  co_await context->measure();
  co_return give(context);
}

Task<Json> inspect(const Json& request) {
  const ContextPtr context = context_of(request);
  const Statistics& counts = context->statistics;
  co_return Json{{"device", to_json(device_value(context->info))},
                 {"pipelinesCompiled", counts.pipelines_compiled},
                 {"dispatches", counts.dispatches},
                 {"liveBytes", counts.live_bytes},
                 {"pooledBytes", counts.pooled_bytes}};
}

Task<Json> trim(const Json& request) {
  const ContextPtr context = context_of(request);
  co_await context->trim();
  co_return Json();
}

Task<Json> drop(const Json& request) {
  handles().erase(request.at("handle").get<std::uint64_t>());
  co_return Json();
}

Task<Json> read(const Json& request) {
  const Tensor tensor = held<Tensor>(request.at("handle"));
  const Json none = Json::array();
  co_return (co_await give_tensors(context_of(request), {{"", tensor}}, none))[""];
}

Task<Json> share(const Json& request) {
  const runtime::TensorState tensor = runtime::Access::state(held<Tensor>(request.at("handle")));
  tensor.context().pool.share(tensor.range.buffer);
  co_return number_of(tensor.range.buffer->handle.get());
}

Task<Json> list_operators(const Json&) { co_return package::Catalog::builtin().names(); }

Task<Json> load_package(const Json& request) {
  static const package::Catalog catalog = package::Catalog::builtin();
  const bool is_built_in = request.contains("name");
  const package::PackagePtr package = is_built_in ? catalog.get(request["name"].get<std::string>())
                                                  : package::load_files(request.at("files"));
  if (!is_built_in) {
    package->verify();
  }
  co_return Json{{"handle", give(package)}, {"id", package->id()}};
}

Task<Json> call(const Json& request) {
  const ContextPtr context = context_of(request);
  const runtime::KernelState kernel{
      context, runtime::Programs::of(*context, held<package::PackagePtr>(request.at("handle")))};
  Call call = runtime::call_options(request.at("options"));
  call.inputs = co_await take_tensors(context, request.at("inputs"));
  call.outputs = co_await take_tensors(context, request.at("outputs"));
  Tensors outputs = co_await runtime::call(kernel, call);
  // The caller has these already, and may never read them through wgk.
  Tensors targets;
  for (const auto& entry : request.at("outputs").items()) {
    if (entry.value().contains("buffer") || entry.value().contains("handle")) {
      targets.insert(outputs.extract(entry.key()));
    }
  }
  co_await settle(context, targets);
  co_return co_await give_tensors(context, std::move(outputs), request.at("stays"));
}

Task<Json> read_model(const Json& request) {
  Folder folder(object_of(request.at("folder")));
  const std::filesystem::path path = request.at("path").get<std::string>();
  const auto file = std::make_shared<const runtime::LoadedModel>(
      co_await folder.read([&] { return onnx::read_model(path); }),
      std::vector<package::PackagePtr>(), request.at("fuse").get<bool>());
  graph::check_supported(file->graph, file->packages);
  co_return Json{{"handle", give(std::make_shared<runtime::ModelState>(context_of(request), file))},
                 {"inputs", describe(file->graph.inputs)},
                 {"outputs", describe(file->graph.outputs)},
                 {"metadata", file->graph.metadata}};
}

void copy_output(const std::string& name, const Tensor& output, const Tensor& target) {
  const runtime::TensorState& from = runtime::Access::state(output);
  const runtime::TensorState& to = runtime::Access::state(target);
  if (from.layout != to.layout || from.shape != to.shape ||
      (wgpuBufferGetUsage(to.range.buffer->handle.get()) & WGPUBufferUsage_CopyDst) == 0) {
    fail(ErrorCode::invalid_argument,
         "output {:?} needs a {} tensor of shape {}, in a buffer with the usage COPY_DST", name,
         to_string(output.dtype()), to_string(from.shape));
  }
  from.context().queue.push(std::make_shared<gpu::Work>(
      gpu::Work{.name = name, .reads = {from.range}, .writes = {to.range}, .is_copy = true}));
}

Task<Json> run(const Json& request) {
  const auto model = held<ModelPtr>(request.at("handle"));
  const Tensors inputs = co_await take_tensors(model->context(), request.at("inputs"));
  Tensors outputs = co_await model->run(inputs);
  const Tensors targets = co_await take_tensors(model->context(), request.at("into"));
  for (const auto& [name, target] : targets) {
    copy_output(name, outputs.extract(name).mapped(), target);
  }
  std::erase_if(outputs, [&](const auto& entry) {
    return std::ranges::count(request.at("wanted"), Json(entry.first)) == 0;
  });
  co_await settle(model->context(), targets);
  co_return co_await give_tensors(model->context(), std::move(outputs), request.at("stays"));
}

Task<Json> read_decoder(const Json& request) {
  const LanguageModelOptions options = runtime::language_model_options(request.at("options"));
  Folder folder(object_of(request.at("folder")));
  decoder::Decoder decoder = co_await folder.read([&] {
    return decoder::read_decoder(
        decoder::find_files(folder.shelf(), request.at("path").get<std::string>()), options);
  });
  const auto model = std::make_shared<runtime::LanguageState>(context_of(request),
                                                              std::move(decoder), options.chunk);
  co_return Json{{"handle", give(model)},
                 {"context", model->step().context},
                 {"vocabulary", model->step().vocabulary},
                 {"stopTokens", model->sampling().completed({}).stop_tokens.value()}};
}

Task<Json> load_decoder(const Json& request) {
  const auto model = held<LanguagePtr>(request.at("handle"));
  co_await model->load(
      [listener = object_of(request.at("listener"))](std::uint64_t done, std::uint64_t total) {
        host::notify(listener, done, total);
      });
  co_return Json();
}

Task<Json> logits(const Json& request) {
  const auto model = held<LanguagePtr>(request.at("handle"));
  const std::vector<Token> tokens = request.at("tokens");
  model->check(tokens, 0);
  const HostArray array(DType::float32, {std::ssize(tokens), model->step().vocabulary});
  const gpu::Queue::Sink sink = [&](std::uint64_t at, auto piece) { array.write(at, piece); };
  co_await model->logits(tokens, sink);
  co_return array.hand_over();
}

Task<Json> generate(const Json& request) {
  const GenerateOptions options = runtime::generate_options(request.at("options"));
  co_return give(std::make_shared<runtime::GenerationState>(
      held<LanguagePtr>(request.at("handle")),
      request.at("prompts").get<std::vector<std::vector<Token>>>(), options));
}

Task<Json> next_token(const Json& request) {
  held<LanguagePtr>(request.at("model"));  // Its files close with it.
  const auto generation = held<GenerationPtr>(request.at("handle"));
  const std::optional<RowToken> next = co_await generation->next();
  co_return next ? Json{next->row, next->token} : Json();
}

}  // namespace

Task<Json> answer(Json request) {
  static const std::map<std::string, Task<Json> (*)(const Json&)> verbs{
      {"openDevice", open_device},
      {"inspect", inspect},
      {"trim", trim},
      {"drop", drop},
      {"read", read},
      {"share", share},
      {"listOperators", list_operators},
      {"loadPackage", load_package},
      {"call", call},
      {"readModel", read_model},
      {"run", run},
      {"readDecoder", read_decoder},
      {"loadDecoder", load_decoder},
      {"logits", logits},
      {"generate", generate},
      {"nextToken", next_token}};
  request = with_numbers(std::move(request));
  co_return co_await verbs.at(request.at("verb"))(request);
}

}  // namespace wgk::web
