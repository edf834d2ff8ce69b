#include <chrono>
#include <wgk/hub.hpp>

#include "hub/fixture.hpp"
#include "hub/locate.hpp"

namespace wgk::test {
namespace {

namespace fs = std::filesystem;
using doctest::Contains;

TEST_CASE_FIXTURE(Hub, "a repository loads by name and runs") {
  const Device gpu({.quiet = true});
  const Tensor x = gpu.upload(std::vector{-2.0F, 3.0F}, {2});
  const Call call{.inputs = {{"x", x}}, .attributes = {{"alpha", 0.25}}};
  CHECK(hub::load(gpu, repository)(call).at("y").read<float>() == std::vector{-0.5F, 3.0F});
  CHECK(gpu.load(hub::pull(repository).folder.string()).name() == "ai.onnx.LeakyRelu");
}

TEST_CASE_FIXTURE(Hub, "files are asked for by the commit that the server reports") {
  const hub::Snapshot snapshot = hub::pull("webgpu-kernels/ai.onnx.LeakyRelu@refs/pr/1");
  CHECK(snapshot.commit == first_commit);
  const std::string resolve = "/kernels/webgpu-kernels/ai.onnx.LeakyRelu/resolve/";
  const std::vector<Request> requests = server.take_requests();
  REQUIRE(requests.size() == 5);
  CHECK(requests[0].path == resolve + "refs%2Fpr%2F1/build/webgpu/metadata.json");
  for (std::size_t i = 1; i < requests.size(); ++i) {
    CHECK(requests[i].path.starts_with(resolve + first_commit + "/build/webgpu/"));
    CHECK(requests[i].authorization.empty());
  }
  CHECK(text_of(snapshot.folder / "../../refs/refs%2Fpr%2F1") == first_commit);
}

TEST_CASE_FIXTURE(Hub, "a name stays pinned until it is pulled again") {
  const std::string first = hub::locate(repository, {});
  server.take_requests();
  CHECK(hub::pull(repository).folder == first);
  CHECK(server.take_requests().size() == 1);

  move_branch();
  CHECK(hub::locate(repository, {}) == first);
  CHECK(server.take_requests().empty());
  CHECK(hub::pull(repository).commit == second_commit);
  server.stop();
  CHECK(hub::locate(repository, {}).ends_with(second_commit));
  CHECK(hub::pull("webgpu-kernels/ai.onnx.LeakyRelu@" + first_commit).folder == first);
  CHECK(pull_failure(ErrorCode::network) == Contains("cannot fetch http://127.0.0.1"));
}

TEST_CASE_FIXTURE(Hub, "HF_HUB_OFFLINE sends nothing") {
  setenv("HF_HUB_OFFLINE", "true", 1);
  CHECK(pull_failure(ErrorCode::network) == Contains("HF_HUB_OFFLINE is set"));
  CHECK(server.take_requests().empty());
  setenv("HF_HUB_OFFLINE", "0", 1);
  hub::pull(repository);
  server.take_requests();
  setenv("HF_HUB_OFFLINE", "1", 1);
  CHECK(hub::pull(repository).commit == first_commit);
  CHECK(server.take_requests().empty());
}

TEST_CASE_FIXTURE(Hub, "a damaged cache is never used, and is mended") {
  const fs::path folder = hub::pull(repository).folder / "build/webgpu";
  SUBCASE("an altered template") { home.write(folder / "leaky-relu.wgsl.jinja", "altered"); }
  SUBCASE("no metadata") { fs::remove(folder / "metadata.json"); }
  SUBCASE("no cases") { fs::remove(folder / "test.json"); }
  SUBCASE("an empty record") { home.write(folder / "../../../../refs/v1", ""); }
  setenv("HF_HUB_OFFLINE", "1", 1);
  CHECK(pull_failure(ErrorCode::network) == Contains("no sound copy"));
  unsetenv("HF_HUB_OFFLINE");
  hub::locate(repository, {});
  setenv("HF_HUB_OFFLINE", "1", 1);
  CHECK(hub::pull(repository).commit == first_commit);
  CHECK(cached_files() == files_of_one_pull);
}

TEST_CASE_FIXTURE(Hub, "another organisation needs trust, cached or not") {
  const std::string name = "someone/ai.onnx.LeakyRelu@main";
  CHECK(pull_failure(ErrorCode::invalid_argument, name) == Contains("--trust-remote-code"));
  CHECK(server.take_requests().empty());
  CHECK(hub::pull(name, {.trust_remote_code = true}).commit == first_commit);
  CHECK(failure(ErrorCode::invalid_argument, [&] { hub::locate(name, {}); }) ==
        Contains("trust_remote_code"));
}

TEST_CASE_FIXTURE(Hub, "other names never reach the server") {
  for (const std::string name : {"Softmax", "webgpu-kernels/ai.onnx.Softmax", "./a@v1", "../a@v1",
                                 "/a@v1", "a/b/c@v1", "a/..@v1", "a/b@", "a/b@..", "a b/c@v1"}) {
    CAPTURE(name);
    CHECK(hub::locate(name, {}) == name);
    CHECK(pull_failure(ErrorCode::invalid_argument, name) == Contains("org/name@revision"));
  }
  CHECK(server.take_requests().empty());
}

TEST_CASE_FIXTURE(Hub, "the token follows a redirect only on the same host") {
  Server store([](const Request& request) { return Response{.body = serve_packed(request).body}; });
  std::string target;
  SUBCASE("another host") { target = store.url("localhost"); }
  SUBCASE("another port") { target = store.url(); }
  server.answer_with([&](const Request& request) {
    const bool again = request.path.starts_with("/again");
    return Response{.status = again ? 302 : 307,
                    .body = "Found",
                    .headers = again ? "Location: " + target + request.path.substr(6) + "\r\n"
                                     : "Location: /again" + request.path +
                                           "\r\nx-repo-commit: " + first_commit + "\r\n"};
  });
  setenv("HF_TOKEN", "hf_secret\r\n", 1);
  setenv("HF_ENDPOINT", (server.url() + "/").c_str(), 1);
  CHECK(hub::pull(repository).commit == first_commit);

  const std::vector<Request> near = server.take_requests();
  const std::vector<Request> far = store.take_requests();
  CHECK(near.size() == 10);
  CHECK(far.size() == 5);
  for (const Request& request : near) {
    CHECK(request.authorization == "Bearer hf_secret");
  }
  for (const Request& request : far) {
    CHECK(request.authorization.empty());
  }
}

TEST_CASE_FIXTURE(Hub, "a short rate limit is waited out") {
  spoil("manifest.json", [limited = false](Response& response) mutable {
    if (!std::exchange(limited, true)) {
      response = {.status = 429, .body = "Slow down", .headers = "Retry-After: 1\r\n"};
    }
  });
  const auto start = std::chrono::steady_clock::now();
  CHECK(hub::pull(repository).commit == first_commit);
  CHECK(std::chrono::steady_clock::now() - start >= std::chrono::seconds(1));
}

TEST_CASE_FIXTURE(Hub, "a failed pull names the cause and caches nothing") {
  struct Fault {
    const char* file;
    std::function<void(Response&)> change;
    ErrorCode code;
    const char* message;
  };
  const auto reply = [](const Response& other) { return [other](Response& r) { r = other; }; };
  const auto headers = [](const char* text) { return [text](Response& r) { r.headers = text; }; };
  const auto alter = [](Response& response) { response.body += ' '; };
  using enum ErrorCode;
  const std::vector<Fault> faults{
      {"metadata.json", reply({401}), network, "set HF_TOKEN"},
      {"metadata.json", reply({404}), network, "no such repository"},
      {".jinja", reply({404}), network, "leaky-relu.wgsl.jinja: there is no such"},
      {"test.json", reply({429, "", "Retry-After: 600\r\n"}), network, "try again in 600 s"},
      {"test.json", reply({302, "", "Location: test.json\r\n"}), network, "redirects"},
      {"metadata.json", headers(""), network, "named no commit"},
      {"metadata.json", headers("X-Repo-Commit: ../main\r\n"), network, "named no commit"},
      {"metadata.json", [](Response& r) { r.body = "<html>"; }, invalid_package, "metadata.json"},
      {"metadata.json", reply({200, std::string(5 << 20, ' ')}), limit_exceeded, "over the limit"},
      {"manifest.json", alter, invalid_package, "manifest.json does not match its digest"},
      {".jinja", alter, invalid_package, ".jinja does not match its digest"},
      {"bench.json", alter, invalid_package, "bench.json does not match its digest"},
  };
  for (const Fault& fault : faults) {
    spoil(fault.file, fault.change);
    const doctest::String message = pull_failure(fault.code);
    CHECK(message == Contains(fault.message));
    CHECK(message == Contains(repository.c_str()));
    CHECK(cached_files() == 0);
  }
}

TEST_CASE_FIXTURE(Hub, "a failed update leaves the earlier commit in use") {
  move_branch();
  hub::pull(repository);
  spoil("test.json", [](Response& response) { response = {404}; });
  CHECK(pull_failure(ErrorCode::network) == Contains("HTTP 404"));
  CHECK(hub::locate(repository, {}).ends_with(second_commit));
  CHECK(cached_files() == files_of_one_pull);
}

TEST_CASE_FIXTURE(Hub, "the server must send what was asked for") {
  CHECK(pull_failure(ErrorCode::network, "webgpu-kernels/ai.onnx.LeakyRelu@" + second_commit) ==
        Contains("another commit"));
  server.answer_with([](const Request&) {
    return serve_packed({"/kernels/o/ai.onnx.LeakyRelu/resolve/v1/build/webgpu/metadata.json"});
  });
  CHECK(pull_failure(ErrorCode::invalid_package, "webgpu-kernels/ai.onnx.Relu@v1") ==
        Contains("another operator"));
}

TEST_CASE_FIXTURE(Hub, "bad settings are named, and the token is never shown") {
  setenv("HF_TOKEN", "hf_secret", 1);
  spoil("", [](Response& response) { response = {401}; });
  const doctest::String message = pull_failure(ErrorCode::network);
  CHECK(message == Contains("HF_TOKEN is not valid"));
  CHECK(message != Contains("hf_secret"));
  setenv("HF_TOKEN", "Bearer hf_secret", 1);
  CHECK(pull_failure(ErrorCode::invalid_argument) == Contains("HF_TOKEN holds a space"));
  unsetenv("HF_TOKEN");

  move_branch();
  home.write("file", "");
  setenv("HF_HOME", (home / "file").c_str(), 1);
  CHECK(pull_failure(ErrorCode::invalid_file) == Contains("HF_HUB_CACHE moves the cache"));
  setenv("HF_ENDPOINT", server.url().substr(7).c_str(), 1);
  CHECK(pull_failure(ErrorCode::invalid_argument) == Contains("must begin with https://"));
}

}  // namespace
}  // namespace wgk::test
