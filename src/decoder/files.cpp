#include "decoder/files.hpp"

#include <algorithm>
#include <fstream>
#include <set>

#include "core/fail.hpp"
#include "core/files.hpp"
#include "decoder/architectures.hpp"
#include "onnx/read.hpp"

namespace wgk::decoder {
namespace {

namespace fs = std::filesystem;

[[noreturn]] void refuse_gguf() {
  fail(ErrorCode::unsupported,
       "wgk does not read GGUF; name the original model, and ask for int4 or int8 weights");
}

/// A name that another file gives must not lead out of their folder.
std::string beside(const fs::path& folder, const Config& config, const std::string& key) {
  const fs::path name = fs::path(config.text(key)).lexically_normal();
  if (name.empty() || name.has_root_path() || *name.begin() == "..") {
    config.fault(key, "a file in the model's folder");
  }
  return (folder / name).generic_string();
}

std::set<std::string> shard_names(const Shelf& shelf, const fs::path& folder) {
  const std::string whole = (folder / "model.safetensors").generic_string();
  if (shelf.has(whole)) {
    return {whole};
  }
  std::set<std::string> names;
  if (const std::string index = whole + ".index.json"; shelf.has(index)) {
    const Config map = Config(shelf.get(index))["weight_map"];
    for (const auto& entry : map.json().items()) {
      names.insert(beside(folder, map, entry.key()));
    }
  }
  return names;
}

}  // namespace

Files find_files(const Shelf& shelf, const fs::path& inner) {
  if (inner.extension() == ".gguf") {
    refuse_gguf();
  }
  std::string onnx = inner.extension() == ".onnx" ? inner.generic_string() : "";
  const fs::path folder = onnx.empty() ? inner : inner.parent_path();
  // transformers.js keeps its graphs in onnx/, and their settings above.
  const auto settings = [&](const char* name) {
    for (const fs::path& place :
         {folder, folder.filename() == "onnx" ? folder.parent_path() : folder}) {
      if (const std::string file = (place / name).generic_string(); shelf.has(file)) {
        return shelf.get(file);
      }
    }
    return fs::path();
  };
  Files files{settings("config.json"), settings("generation_config.json")};
  if (const auto names = onnx.empty() && !files.config.empty() ? shard_names(shelf, folder)
                                                               : std::set<std::string>();
      !names.empty()) {
    check_architecture(Config(files.config));
    std::ranges::transform(names, std::back_inserter(files.shards), shelf.get);
    return files;
  }
  files.genai_config = settings("genai_config.json");
  if (onnx.empty() && !files.genai_config.empty()) {
    onnx = beside(folder, Config(files.genai_config)["model"]["decoder"], "filename");
  }
  for (const char* name : {"model.onnx", "onnx/model.onnx"}) {
    const std::string file = (folder / name).generic_string();
    onnx = onnx.empty() && shelf.has(file) ? file : onnx;
  }
  if (onnx.empty()) {
    if (!files.config.empty()) {
      check_architecture(Config(files.config));
    }
    fail(ErrorCode::invalid_file,
         "it has no {} and no ONNX decoder; wgk reads neither GGUF nor PyTorch's .bin files",
         files.config.empty() ? "config.json" : "model.safetensors");
  }
  files.onnx = shelf.get(onnx);
  for (const std::string& side : onnx::side_files_of(files.onnx)) {
    shelf.get((fs::path(onnx).parent_path() / side).generic_string());
  }
  return files;
}

Files find_files(const fs::path& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (!fs::exists(status)) {
    fail(ErrorCode::invalid_file, "there is no such folder or file{}", path_suggestion(path));
  }
  if (!fs::is_directory(status) && path.extension() != ".onnx") {
    std::string magic(4, ' ');
    if (fs::is_regular_file(status)) {
      std::ifstream(path, std::ios::binary).read(magic.data(), std::ssize(magic));
    }
    if (magic == "GGUF" || path.extension() == ".gguf") {
      refuse_gguf();
    }
    fail(ErrorCode::invalid_file, "name the model's folder, or a decoder's .onnx file");
  }
  return find_files({[&](const std::string& name) {
                       return fs::is_symlink(name, error) || fs::exists(name, error);
                     },
                     [](const std::string& name) { return fs::path(name); }},
                    fs::is_directory(status) ? path / "" : fs::absolute(path));
}

}  // namespace wgk::decoder
