#include <wgk/hub.hpp>

#include "hub/fixture.hpp"
#include "hub/locate.hpp"

namespace wgk::test {
namespace {

namespace fs = std::filesystem;
using doctest::Contains;

const std::string old_commit(40, 'c');

/// A cache in layout v1, as the releases that wrote it left it.
struct OldCache : Hub {
  OldCache() {
    home.write("wgk/v1/webgpu-kernels/ai.onnx.LeakyRelu/refs/v1", old_commit);
    fs::create_directories(old_folder / "build");
    fs::copy(packed() / "ai.onnx.LeakyRelu/build/webgpu", old_folder / "build/webgpu");
  }

  /// The loopback server becomes a proxy that refuses, so that no request can leave.
  void use_default_endpoint() {
    server.answer_with([](const Request&) { return Response{403}; });
    setenv("https_proxy", server.url().c_str(), 1);
    setenv("no_proxy", "none.invalid", 1);
    unsetenv("HF_ENDPOINT");
  }

  fs::path old_folder = home / "wgk/v1/webgpu-kernels/ai.onnx.LeakyRelu/snapshots" / old_commit;
};

TEST_CASE_FIXTURE(Hub, "each endpoint has its own packages") {
  const std::string first = hub::locate(repository, {});
  Server other([](const Request& request) { return serve_packed(request, second_commit); });
  setenv("HF_ENDPOINT", other.url().c_str(), 1);
  setenv("HF_HUB_OFFLINE", "1", 1);
  CHECK(pull_failure(ErrorCode::network) == Contains(("copy from " + other.url()).c_str()));
  unsetenv("HF_HUB_OFFLINE");
  CHECK(hub::locate(repository, {}).ends_with(second_commit));
  CHECK(pull_failure(ErrorCode::network, "webgpu-kernels/ai.onnx.LeakyRelu@" + first_commit) ==
        Contains("another commit"));

  setenv("HF_ENDPOINT", (server.url() + "/mirror").c_str(), 1);
  CHECK(failure(ErrorCode::network, [] { hub::locate(repository, {}); }) == Contains("HTTP 404"));
  server.stop();
  setenv("HF_ENDPOINT", (server.url() + "/").c_str(), 1);
  CHECK(hub::locate(repository, {}) == first);
}

TEST_CASE_FIXTURE(Hub, "two endpoints that name one commit do not share its files") {
  const fs::path first = hub::pull(repository).folder;
  Server other([](const Request& request) { return serve_packed(request); });
  setenv("HF_ENDPOINT", other.url().c_str(), 1);
  CHECK(hub::pull(repository).folder != first);
  CHECK(other.take_requests().size() == 5);
}

TEST_CASE_FIXTURE(OldCache, "a v1 cache opens offline, or as the default endpoint's") {
  SUBCASE("offline") { setenv("HF_HUB_OFFLINE", "1", 1); }
  SUBCASE("the default endpoint") { use_default_endpoint(); }
  SUBCASE("beside HF_HUB_CACHE") {
    use_default_endpoint();
    setenv("HF_HUB_CACHE", (home / "elsewhere").c_str(), 1);
  }
  CHECK(hub::locate(repository, {}) == old_folder.string());
  CHECK(hub::pull("webgpu-kernels/ai.onnx.LeakyRelu@" + old_commit).folder == old_folder);
  CHECK(server.take_requests().empty());
  CHECK(cached_files() == files_of_one_pull);
}

TEST_CASE_FIXTURE(OldCache, "a v1 cache does not stand for another endpoint, and is left alone") {
  CHECK(hub::locate(repository, {}).ends_with(first_commit));
  CHECK(cached_files() == 2 * files_of_one_pull);
  use_default_endpoint();
  CHECK(hub::locate(repository, {}) == old_folder.string());
}

TEST_CASE_FIXTURE(OldCache, "a later pull hides the v1 cache, even once it is damaged") {
  const fs::path folder = hub::pull(repository).folder;
  setenv("HF_HUB_OFFLINE", "1", 1);
  CHECK(hub::pull(repository).commit == first_commit);
  SUBCASE("its files") { fs::remove_all(folder); }
  SUBCASE("its record") { home.write(folder / "../../refs/v1", ""); }
  CHECK(pull_failure(ErrorCode::network) == Contains("no sound copy"));
}

TEST_CASE_FIXTURE(OldCache, "layout v2 names an endpoint by its SHA-256") {
  const fs::path root =
      home / "wgk/v2/03a89053f2f115c3c0b82840f14b35a1/webgpu-kernels/ai.onnx.LeakyRelu";
  fs::create_directories(root.parent_path());
  fs::rename(home / "wgk/v1/webgpu-kernels/ai.onnx.LeakyRelu", root);
  use_default_endpoint();
  CHECK(hub::locate(repository, {}) == (root / "snapshots" / old_commit).string());
}

TEST_CASE_FIXTURE(Hub, "mending a copy keeps its commit, though the branch has moved") {
  const fs::path folder = hub::pull(repository).folder;
  server.answer_with([](const Request& request) {
    const bool by_branch = request.path.find("/resolve/v1/") != std::string::npos;
    return serve_packed(request, by_branch ? second_commit : first_commit);
  });
  fs::remove_all(folder);
  CHECK(hub::locate(repository, {}) == folder.string());
  CHECK(cached_files() == files_of_one_pull);

  fs::remove_all(folder);
  spoil("", [](Response& response) { response = {404}; });
  CHECK(failure(ErrorCode::network, [] { hub::locate(repository, {}); }) == Contains("wgk pull"));
  move_branch();
  CHECK(hub::pull(repository).commit == second_commit);
}

}  // namespace
}  // namespace wgk::test
