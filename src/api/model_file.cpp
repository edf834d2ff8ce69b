#include "core/fail.hpp"
#include "onnx/read.hpp"
#include "runtime/loaded_model.hpp"
#include "wgk/model.hpp"

namespace wgk {
namespace {

std::vector<package::PackagePtr> stand_ins_of(const ModelOptions& options) {
  std::vector<package::PackagePtr> stand_ins;
  stand_ins.reserve(options.packages.size());
  for (const std::string& folder : options.packages) {
    stand_ins.push_back(package::load_folder(folder));
  }
  return stand_ins;
}

template <class Read>
std::shared_ptr<const runtime::LoadedModel> load(std::string_view name, const ModelOptions& options,
                                                 const Read& read) {
  std::vector<package::PackagePtr> stand_ins = stand_ins_of(options);
  try {
    const auto model =
        std::make_shared<runtime::LoadedModel>(read(), std::move(stand_ins), options.fuse);
    graph::check_supported(model->graph, model->packages);
    return model;
  } catch (const Error& error) {
    throw prefixed(fmt::format("cannot load {}", name), error);
  }
}

}  // namespace

ModelFile::ModelFile(const std::filesystem::path& path, const ModelOptions& options) {
  graph::Graph graph = onnx::read_model(path);
  state_ = load(path.string(), options, [&] { return std::move(graph); });
}

ModelFile ModelFile::from_bytes(std::span<const std::byte> bytes, const ModelOptions& options) {
  return ModelFile(load("the model", options, [&] {
    return onnx::read_model(std::make_shared<const std::string>(
        reinterpret_cast<const char*>(bytes.data()), bytes.size()));
  }));
}

std::vector<std::string> ModelFile::external_files(const std::filesystem::path& path) {
  return onnx::side_files_of(path);
}

const std::vector<ModelPort>& ModelFile::inputs() const { return state_->graph.inputs; }
const std::vector<ModelPort>& ModelFile::outputs() const { return state_->graph.outputs; }
const std::map<std::string, std::string>& ModelFile::metadata() const {
  return state_->graph.metadata;
}

}  // namespace wgk
