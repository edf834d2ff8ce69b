#include <algorithm>
#include <cstdio>
#include <vector>

#include "core/fail.hpp"
#include "decoder/files.hpp"
#include "hub/model_cache.hpp"
#include "hub/repository.hpp"
#include "package/tree.hpp"
#include "wgk/hub.hpp"
#include "wgk/model.hpp"

namespace wgk::hub {
namespace {

namespace fs = std::filesystem;

/// Gets from the shelf all that a name stands for.
using Gather = void (*)(const decoder::Shelf& shelf, const std::string& path);

// With a copy at hand, a silent server is not worth a long wait.
constexpr std::chrono::seconds timeout_with_a_copy{10};

void check_inner(const std::string& path) {
  if (!is_inner_path(path)) {
    fail(ErrorCode::invalid_file, "the weights in {:?} are outside the model's folder", path);
  }
}

class Fetch {
 public:
  Fetch(ModelName name, Gather gather, const Progress& progress)
      : name_(std::move(name)), gather_(gather), progress_(progress) {}

  fs::path run() {
    const std::optional<fs::path> copy = cached_copy();
    if (copy && (settings_.is_offline() || (is_commit(name_.revision) && !may_lack_files_))) {
      return *copy;
    }
    if (settings_.is_offline()) {
      fail(ErrorCode::network, "{} is set, and the cache in {} has no whole copy",
           settings_.offline_by, settings_.models.string());
    }
    has_copy_ = copy.has_value();
    try {
      return update();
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

  [[nodiscard]] bool holds(const std::string& commit, const std::string& path) const {
    std::error_code ignored;
    return fs::is_regular_file(cache_.snapshot(commit) / path, ignored);
  }

  [[nodiscard]] fs::path result(const std::string& commit) const {
    return name_.path.empty() ? cache_.snapshot(commit) : cache_.snapshot(commit) / name_.path;
  }

  std::optional<fs::path> cached_copy() {
    const std::optional<std::string> commit = cache_.commit();
    if (!commit) {
      return std::nullopt;
    }
    const auto has = [&](const std::string& path) {
      may_lack_files_ |= !holds(*commit, path);
      return holds(*commit, path);
    };
    const auto get = [&](const std::string& path) {
      check_inner(path);
      if (!holds(*commit, path)) {
        fail(ErrorCode::network, "the cache lacks {}", path);
      }
      return cache_.snapshot(*commit) / path;
    };
    try {
      gather_({has, get}, name_.path);
      return result(*commit);
    } catch (const Error& error) {
      // The server may have a sound copy of a file that cannot be read.
      if (settings_.is_offline() && error.code() != ErrorCode::network) {
        throw;
      }
    }
    return std::nullopt;
  }

  // The first answer settles the commit, which keeps the files together should the branch move.
  std::optional<Description> describe(const std::string& path, bool is_required) {
    const std::string revision = commit_.value_or(name_.revision);
    Settings hasty = settings_;
    hasty.timeout = std::min(hasty.timeout, timeout_with_a_copy);
    const auto never = [](std::chrono::seconds, const std::string&) { return false; };
    const std::string address = name_.address(revision, path);
    std::optional<Description> found = has_copy_ && !commit_
                                           ? Client(hasty, never).find(address, is_required)
                                           : client().find(address, is_required);
    if (!found) {
      return found;
    }
    if (!is_commit(found->commit) || !found->size || !package::is_package_path(found->etag) ||
        found->etag.find('/') != std::string::npos) {
      fail(ErrorCode::network,
           "{} does not answer as the Hub does, with the commit, the etag and the size of {}",
           settings_.endpoint, path);
    }
    if (is_commit(revision) && found->commit != revision) {
      fail(ErrorCode::network, "the server sent another commit, {}", found->commit);
    }
    commit_ = found->commit;
    return found;
  }

  void store(const std::string& path, const Description& found) {
    const fs::path file = cache_.snapshot(found.commit) / path;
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
  }

  // The revision moves last, so that a failure leaves the earlier copy in use.
  fs::path update() {
    const auto has = [&](const std::string& path) {
      return (commit_ && holds(*commit_, path)) || describe(path, false);
    };
    const auto get = [&](const std::string& path) {
      check_inner(path);
      if (!commit_ || !holds(*commit_, path)) {
        store(path, describe(path, true).value());
      }
      return cache_.snapshot(commit_.value()) / path;
    };
    gather_({has, get}, name_.path);
    cache_.pin(commit_.value());
    return result(commit_.value());
  }

  ModelName name_;
  Gather gather_;
  const Progress& progress_;
  Settings settings_ = Settings::from_environment();
  ModelCache cache_{settings_, name_};
  std::optional<Client> client_;  ///< Made on demand, so that a bad login does not lock the cache.
  std::optional<std::string> commit_;
  bool has_copy_ = false;
  bool may_lack_files_ = false;  ///< Whether the copy lacks a file that it can do without.
};

fs::path fetch_with(std::string_view text, std::optional<ModelName> name, Gather gather,
                    const Progress& progress) {
  if (!name) {
    fail(ErrorCode::invalid_argument,
         "{:?} is not of the form ORG/NAME[@REVISION]:PATH, as in "
         "Xenova/all-MiniLM-L6-v2:onnx/model.onnx",
         text);
  }
  try {
    return Fetch(std::move(*name), gather, progress).run();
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
  // FOLDER:OPERATOR names a member of a family.
  return ModelName::parse(name) && !fs::exists(name, ignored) &&
         !fs::exists(fs::path(name.substr(0, name.rfind(':'))) / "family.json", ignored);
}

fs::path fetch(std::string_view name, const Progress& progress) {
  const auto gather = [](const decoder::Shelf& shelf, const std::string& path) { shelf.get(path); };
  return fetch_with(name, ModelName::parse(name), gather, progress);
}

fs::path fetch_model(std::string_view name, const Progress& progress) {
  const auto gather = [](const decoder::Shelf& shelf, const std::string& path) {
    for (const std::string& side : ModelFile::external_files(shelf.get(path))) {
      shelf.get((fs::path(path).parent_path() / side).generic_string());
    }
  };
  return fetch_with(name, ModelName::parse(name), gather, progress);
}

fs::path fetch_language_model(std::string_view name, const Progress& progress) {
  const std::optional<ModelName> parsed = ModelName::parse_repository(name);
  std::error_code ignored;
  if (!parsed || fs::exists(name, ignored) ||
      (parsed->path.empty() && fs::path(name).extension() == ".gguf") ||
      (parsed->path.empty() && fs::path(name).extension() == ".onnx")) {
    return name;
  }
  const auto gather = [](const decoder::Shelf& shelf, const std::string& path) {
    decoder::find_files(shelf, path);
  };
  return fetch_with(name, parsed, gather, progress);
}

}  // namespace wgk::hub
