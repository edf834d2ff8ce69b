#pragma once

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "wgk/device.hpp"
#include "wgk/model_port.hpp"

namespace wgk {

namespace runtime {
struct LoadedModel;
class ModelState;
}  // namespace runtime

struct ModelOptions {
  /// Folders of packages, each to run in place of the built-in operator of its name.
  std::vector<std::string> packages = {};
  /// Off, each node runs by itself: slower, and a way to tell whether a fusion is at fault.
  bool fuse = true;
};

/// An ONNX file that is read and checked, on no device yet. Copies share it.
class ModelFile {
 public:
  /// Throws for a model that wgk cannot run, with a count of what is missing. Large external
  /// weights are read when a run first needs them, and refused if their file has changed.
  explicit ModelFile(const std::filesystem::path& path, const ModelOptions& options = {});
  /// Copies the bytes. Such a model cannot have external weights.
  static ModelFile from_bytes(std::span<const std::byte> bytes, const ModelOptions& options = {});
  /// A move copies, so a `ModelFile` is never empty.
  ModelFile(const ModelFile&) = default;
  ModelFile& operator=(const ModelFile&) = default;

  [[nodiscard]] const std::vector<ModelPort>& inputs() const;
  [[nodiscard]] const std::vector<ModelPort>& outputs() const;
  /// The file's `metadata_props`.
  [[nodiscard]] const std::map<std::string, std::string>& metadata() const;

  /// The side files that hold a model's weights, relative to its folder. They need not exist yet.
  static std::vector<std::string> external_files(const std::filesystem::path& path);

 private:
  friend struct runtime::Access;
  explicit ModelFile(std::shared_ptr<const runtime::LoadedModel> state)
      : state_(std::move(state)) {}

  std::shared_ptr<const runtime::LoadedModel> state_;
};

/// A model on a device. Copies share its weights and its recordings, and any thread may run it.
class Model {
 public:
  Model(const Device& device, const ModelFile& file);
  Model(const Device& device, const std::filesystem::path& path, const ModelOptions& options = {})
      : Model(device, ModelFile(path, options)) {}
  /// A move copies, so a `Model` is never empty.
  Model(const Model&) = default;
  Model& operator=(const Model&) = default;

  [[nodiscard]] const ModelFile& file() const { return file_; }
  [[nodiscard]] Device device() const;

  /// Adds a run to the device's pending calls, and returns every output in a new tensor. The first
  /// run at each set of shapes plans it. It waits only where a shape or a branch depends on data.
  /// A long run submits its start at once, and with it the calls that were pending.
  [[nodiscard]] Tensors run(const Tensors& inputs) const;
  /// A run that is bound to these tensors, and owns its outputs and its working memory. Refuses a
  /// model whose shapes or branches depend on data.
  [[nodiscard]] PreparedCall prepare(const Tensors& inputs) const;

 private:
  ModelFile file_;
  std::shared_ptr<runtime::ModelState> state_;
};

}  // namespace wgk
