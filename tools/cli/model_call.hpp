#pragma once

#include <map>
#include <string>
#include <vector>

#include "cli/options.hpp"
#include "wgk/model.hpp"

namespace wgk::cli {

/// A .onnx file, or one on the Hub.
bool names_model(const std::string& word);

/// A model and its inputs, as the command line gives them.
struct ModelCall {
  /// Downloads the model if need be, and refuses a call that it cannot take.
  ModelCall(const std::string& its_name, const std::vector<std::string>& words,
            const Options& options);

  /// The model on a device, with `--profile`.
  [[nodiscard]] Model open(const Options& options) const;
  [[nodiscard]] Tensors upload(const Device& device) const;

  std::string name;
  ModelFile file;
  std::map<std::string, HostTensor> inputs;
};

}  // namespace wgk::cli
