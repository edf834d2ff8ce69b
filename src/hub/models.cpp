#include <algorithm>
#include <cstdio>
#include <vector>

#include "core/fail.hpp"
#include "hub/model_cache.hpp"
#include "hub/repository.hpp"
#include "package/tree.hpp"
#include "wgk/hub.hpp"
#include "wgk/model.hpp"

namespace wgk::hub {
namespace {

namespace fs = std::filesystem;

/// The files that a file needs, relative to its folder.
using SideFiles = std::vector<std::string> (*)(const fs::path&);

// With a copy at hand, a silent server is not worth a long wait.
constexpr std::chrono::seconds timeout_with_a_copy{10};

class Fetch {
 public:
  Fetch(ModelName name, SideFiles side_files, const Progress& progress)
      : name_(std::move(name)), side_files_(side_files), progress_(progress) {}

  fs::path run() {
    const std::optional<fs::path> copy = cached_copy();
    if (copy && (settings_.is_offline() || is_commit(name_.revision))) {
      return *copy;
    }
    if (settings_.is_offline()) {
      fail(ErrorCode::network, "{} is set, and the cache in {} has no whole copy",
           settings_.offline_by, settings_.models.string());
    }
    try {
      return update(copy ? describe_in_haste() : describe(client(), name_.revision, name_.path));
    } catch (const Error& error) {
      if (!copy || error.code() != ErrorCode::network) {
        throw;
      }
      std::fputs(fmt::format("wgk: {}; using the cached copy\n", error.what()).c_str(), stderr);
      return *copy;
    }
  }

 private:
  Client& client() { return client_ ? *client_ : client_.emplace(settings_); }

  // As paths in the repository.
  [[nodiscard]] std::vector<std::string> side_files(const fs::path& file) const {
    std::vector<std::string> paths = side_files_(file);
    for (std::string& path : paths) {
      const std::string inner = fs::path(path).lexically_normal().string();
      if (!is_inner_path(inner)) {
        fail(ErrorCode::invalid_file, "the weights in {:?} are outside the model's folder", path);
      }
      path = (fs::path(name_.path).parent_path() / inner).string();
    }
    return paths;
  }

  [[nodiscard]] std::optional<fs::path> cached_copy() const {
    const std::optional<std::string> commit = cache_.commit();
    if (!commit) {
      return std::nullopt;
    }
    const fs::path snapshot = cache_.snapshot(*commit);
    const auto is_there = [&](const std::string& path) {
      std::error_code ignored;
      return fs::is_regular_file(snapshot / path, ignored);
    };
    try {
      if (is_there(name_.path) &&
          std::ranges::all_of(side_files(snapshot / name_.path), is_there)) {
        return snapshot / name_.path;
      }
    } catch (const Error&) {
      // The server may have a sound copy of a file that cannot be read.
      if (settings_.is_offline()) {
        throw;
      }
    }
    return std::nullopt;
  }

  Description describe(Client& client, const std::string& revision, const std::string& path) const {
    Description found = client.describe(name_.address(revision, path));
    if (!is_commit(found.commit) || !found.size || !package::is_package_path(found.etag) ||
        found.etag.find('/') != std::string::npos) {
      fail(ErrorCode::network,
           "{} does not answer as the Hub does, with the commit, the etag and the size of {}",
           settings_.endpoint, path);
    }
    if (is_commit(revision) && found.commit != revision) {
      fail(ErrorCode::network, "the server sent another commit, {}", found.commit);
    }
    return found;
  }

  [[nodiscard]] Description describe_in_haste() const {
    Settings settings = settings_;
    settings.timeout = std::min(settings.timeout, timeout_with_a_copy);
    Client client(settings, [](std::chrono::seconds, const std::string&) { return false; });
    return describe(client, name_.revision, name_.path);
  }

  fs::path store(const std::string& path, const Description& found) {
    fs::path file = cache_.snapshot(found.commit) / path;
    if (!has_size(file, *found.size)) {
      const Blob blob = cache_.blob(found.etag, *found.size);
      if (!has_size(blob.path, blob.size)) {
        download(client(), name_.address(found.commit, path), blob, [&](std::uint64_t done) {
          if (progress_) {
            progress_(path, done, blob.size);
          }
        });
      }
      link(file, blob);
    }
    return file;
  }

  // Asking by commit keeps the files together, should the branch move meanwhile. The revision moves
  // last, so that a failure leaves the earlier copy in use.
  fs::path update(const Description& found) {
    fs::path file = store(name_.path, found);
    for (const std::string& path : side_files(file)) {
      if (!fs::is_regular_file(cache_.snapshot(found.commit) / path)) {
        store(path, describe(client(), found.commit, path));
      }
    }
    cache_.pin(found.commit);
    return file;
  }

  ModelName name_;
  SideFiles side_files_;
  const Progress& progress_;
  Settings settings_ = Settings::from_environment();
  ModelCache cache_{settings_, name_};
  std::optional<Client> client_;  ///< Made on demand, so that a bad login does not lock the cache.
};

fs::path fetch_with(std::string_view text, SideFiles side_files, const Progress& progress) {
  std::optional<ModelName> name = ModelName::parse(text);
  if (!name) {
    fail(ErrorCode::invalid_argument,
         "{:?} is not of the form ORG/NAME[@REVISION]:PATH, as in "
         "Xenova/all-MiniLM-L6-v2:onnx/model.onnx",
         text);
  }
  try {
    return Fetch(std::move(*name), side_files, progress).run();
  } catch (const Error& error) {
    throw prefixed(text, error);
  } catch (const fs::filesystem_error& error) {
    fail(ErrorCode::invalid_file, "{}: cannot write {}: {}; HF_HUB_CACHE moves the cache", text,
         error.path1().string(), error.code().message());
  }
}

}  // namespace

bool is_model_name(std::string_view name) {
  std::error_code ignored;
  return ModelName::parse(name) && !fs::exists(name, ignored);
}

fs::path fetch(std::string_view name, const Progress& progress) {
  return fetch_with(name, [](const fs::path&) { return std::vector<std::string>(); }, progress);
}

fs::path fetch_model(std::string_view name, const Progress& progress) {
  return fetch_with(name, ModelFile::external_files, progress);
}

}  // namespace wgk::hub
