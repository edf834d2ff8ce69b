#include "wgk/hub.hpp"

#include "core/fail.hpp"
#include "hub/cache.hpp"
#include "hub/http.hpp"
#include "hub/locate.hpp"
#include "package/limits.hpp"
#include "package/metadata.hpp"
#include "package/package.hpp"

namespace wgk::hub {
namespace {

constexpr std::string_view trusted_org = "webgpu-kernels";
constexpr std::uint64_t package_bytes = std::uint64_t{128} << 20;

enum class Prefer { cache, server };

std::string file_path(const Repository& repository, std::string_view revision,
                      std::string_view file) {
  return fmt::format("kernels/{}/{}/resolve/{}/build/webgpu/{}", repository.org, repository.name,
                     revision, file);
}

std::string reported_commit(const Repository& repository, const Download& metadata) {
  if (!is_commit(metadata.commit)) {
    fail(ErrorCode::network, "the server named no commit: its x-repo-commit header is {:.60?}",
         metadata.commit);
  }
  if (is_commit(repository.revision) && repository.revision != metadata.commit) {
    fail(ErrorCode::network, "the server sent another commit, {}", metadata.commit);
  }
  return metadata.commit;
}

// Asking by commit keeps the files together, should the branch move meanwhile.
Files download(Client& client, const Repository& repository, const std::string& commit,
               const std::string& metadata_text) {
  const package::Metadata metadata = package::parse_metadata(metadata_text, "metadata.json");
  if (metadata.name != repository.name) {
    fail(ErrorCode::invalid_package, "the repository holds another operator, {:?}", metadata.name);
  }
  Files files{{"metadata.json", metadata_text}};
  std::uint64_t total = 0;
  for (const auto& [name, digest] : metadata.digests) {
    std::string body =
        client.get(file_path(repository, commit, name), package::limits::case_file_bytes).body;
    metadata.check_file(name, body, name);
    total += body.size();
    if (total > package_bytes) {
      fail(ErrorCode::limit_exceeded, "the package is over the limit of {} bytes", package_bytes);
    }
    files.emplace(name, std::move(body));
  }
  package::load_files(files)->verify();
  return files;
}

// Stores what the server has for the revision, and pins that.
Snapshot update(const Settings& settings, const Repository& repository) {
  const Cache cache(settings, repository, Cache::OldLayout::ignore);
  Client client(settings);
  const Download metadata = client.get(file_path(repository, repository.revision, "metadata.json"),
                                       package::limits::manifest_bytes);
  const std::string commit = reported_commit(repository, metadata);
  std::optional<Snapshot> snapshot = cache.find(commit);
  if (!snapshot) {
    snapshot = cache.store(commit, download(client, repository, commit, metadata.body));
  }
  cache.pin(commit);
  return *snapshot;
}

Snapshot find_or_update(const Repository& repository, const Options& options, Prefer prefer) {
  if (repository.org != trusted_org && !options.trust_remote_code) {
    fail(ErrorCode::invalid_argument,
         "only {} is trusted to run shaders here; to trust {}, pass --trust-remote-code, or "
         "trust_remote_code in C++ and Python",
         trusted_org, repository.org);
  }
  const Settings settings = Settings::from_environment();
  if (prefer == Prefer::server && !settings.is_offline() && !is_commit(repository.revision)) {
    return update(settings, repository);
  }
  const Cache cache(settings, repository, Cache::OldLayout::read);
  const std::optional<std::string> commit = cache.commit();
  if (const std::optional<Snapshot> snapshot = commit ? cache.find(*commit) : std::nullopt) {
    return *snapshot;
  }
  if (settings.is_offline()) {
    fail(ErrorCode::network, "{} is set, and the cache in {} has no sound copy from {}",
         settings.offline_by, settings.cache.string(), settings.endpoint);
  }
  if (!commit || commit == repository.revision) {
    return update(settings, repository);
  }
  // Mending a copy must not change what the name means.
  try {
    return update(settings, {repository.org, repository.name, *commit});
  } catch (const Error& error) {
    fail(error.code(),
         "the cache has no sound copy of the pinned commit (`wgk pull` pins anew): {}",
         error.what());
  }
}

Snapshot obtain(std::string_view name, const Options& options, Prefer prefer) {
  const std::optional<Repository> repository = Repository::parse(name);
  if (!repository) {
    fail(ErrorCode::invalid_argument,
         "{:?} is not of the form org/name@revision, as in {}/ai.onnx.Softmax@v1", name,
         trusted_org);
  }
  try {
    return find_or_update(*repository, options, prefer);
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", name, error.what());
  }
}

}  // namespace

Snapshot pull(std::string_view repository, const Options& options) {
  return obtain(repository, options, Prefer::server);
}

std::string locate(std::string_view name, const Options& options) {
  if (std::error_code ignored;
      !Repository::parse(name) || std::filesystem::is_directory(name, ignored)) {
    return std::string(name);
  }
  return obtain(name, options, Prefer::cache).folder.string();
}

Kernel load(const Device& device, std::string_view name, const Options& options) {
  return device.load(locate(name, options));
}

}  // namespace wgk::hub
