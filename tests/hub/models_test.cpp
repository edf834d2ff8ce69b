#include <fcntl.h>
#include <fmt/ranges.h>
#include <sys/file.h>

#include <algorithm>
#include <fstream>
#include <future>

#include "hub/fixture.hpp"
#include "package/digest.hpp"

namespace wgk::test {
namespace {

namespace fs = std::filesystem;

const std::string name = "org/net:onnx/model.onnx";

std::string sha256_of(const std::string& body) {
  return fmt::format("{:02x}", fmt::join(package::sha256(body), ""));
}

Response serve(const Request& request, const std::string& body, const std::string& etag,
               const std::string& commit = first_commit) {
  Response response{.body = body,
                    .headers = "X-Repo-Commit: " + commit + "\r\nETag: \"" + etag + "\"\r\n"};
  if (!request.range.empty()) {
    const std::size_t start = std::stoul(request.range);
    response.status = 206;
    response.body.erase(0, start);
    response.headers +=
        fmt::format("Content-Range: bytes {}-{}/{}\r\n", start, body.size() - 1, body.size());
  }
  return response;
}

/// A Hub on which every path is one file.
struct ModelHub : Hub {
  ModelHub() {
    for (int line = 0; line < 20000; ++line) {
      body += std::to_string(line) + '\n';
    }
    etag = sha256_of(body);
    change([](const Request&, Response&) {});
  }

  void change(const std::function<void(const Request&, Response&)>& edit) {
    server.answer_with([=, this](const Request& request) {
      Response response = serve(request, body, etag);
      edit(request, response);
      return response;
    });
  }

  void leave_unfinished(const std::string& contents) const {
    fs::create_directories(folder / "blobs");
    std::ofstream(folder / "blobs" / (etag + ".incomplete")) << contents;
  }

  static doctest::String refusal(ErrorCode code = ErrorCode::network) {
    return failure(code, [] { hub::fetch(name); });
  }

  std::string body;
  std::string etag;
  fs::path folder = home.path() / "hub/models--org--net";
};

struct Cancelled {};

TEST_CASE("a model's name has a repository and a path, and a local file wins") {
  for (const char* text : {"a/b:m.onnx", "a/b@v1:onnx/m.onnx", "a/b@refs/pr/1:m x@2.onnx"}) {
    CHECK_MESSAGE(hub::is_model_name(text), text);
  }
  for (const char* text : {"m.onnx", "a/b", "a/b@v1", "a:m", "a/b/c:m", "/a/b:m", "./a:m",
                           "a/b:", "a/b@:m", "a/b:../m", "a/b:/m", "a/b@..:m", "a/b:x//m"}) {
    CHECK_MESSAGE(!hub::is_model_name(text), text);
  }
  CHECK(failure(ErrorCode::invalid_argument, [] { hub::fetch("a/b"); }) ==
        doctest::Contains("ORG/NAME[@REVISION]:PATH"));

  const TempFolder local;
  fs::create_directory(local.path() / "a");
  std::ofstream(local.path() / "a/b:m.onnx") << "";
  const fs::path before = fs::current_path();
  fs::current_path(local.path());
  CHECK(!hub::is_model_name("a/b:m.onnx"));
  fs::current_path(before);
}

TEST_CASE_FIXTURE(ModelHub, "a file goes into huggingface_hub's layout, once") {
  std::vector<std::uint64_t> counts;
  const hub::Progress progress = [&](std::string_view file, std::uint64_t done,
                                     std::uint64_t total) {
    CHECK(file == "onnx/model.onnx");
    CHECK(total == body.size());
    counts.push_back(done);
  };
  const fs::path file = hub::fetch(name, progress);
  CHECK(file == folder / "snapshots" / first_commit / "onnx/model.onnx");
  CHECK(fs::read_symlink(file) == "../../../blobs/" + etag);
  CHECK(text_of(file) == body);
  CHECK(text_of(folder / "refs/main") == first_commit);
  CHECK(fs::exists(home.path() / "hub/.locks/models--org--net" / (etag + ".lock")));
  CHECK(std::ranges::is_sorted(counts));
  CHECK(std::ranges::count(counts, body.size()) == 1);
  CHECK(server.take_requests().back().path ==
        "/org/net/resolve/" + first_commit + "/onnx/model.onnx");

  counts.clear();
  CHECK(hub::fetch(name, progress) == file);
  CHECK(hub::fetch("org/net@" + first_commit + ":onnx/model.onnx") == file);
  CHECK(text_of(hub::fetch("org/net@refs/pr/1:a b", progress)) == body);
  CHECK(text_of(folder / "refs/refs/pr/1") == first_commit);
  CHECK(counts.empty());
  const std::vector<Request> requests = server.take_requests();
  REQUIRE(requests.size() == 2);
  CHECK(requests[1].path == "/org/net/resolve/refs%2Fpr%2F1/a%20b");
  CHECK(std::ranges::all_of(requests, &Request::headers_only));
}

TEST_CASE_FIXTURE(ModelHub, "a download is checked by either hash, and by its size") {
  body = "hello\n";
  SUBCASE("SHA-256") { etag = sha256_of(body); }
  SUBCASE("Git's SHA-1") { etag = "ce013625030ba8dba906f756967f9e9ca394464a"; }
  for (const std::string wrong : {"jello\n", "hello", "hello!\n"}) {
    change([&](const Request& request, Response& response) {
      response.body = request.headers_only ? body : wrong;
    });
    CHECK(refusal() == doctest::Contains(wrong.size() > body.size() ? "more than" : "damaged"));
    CHECK(!fs::exists(folder / "blobs" / etag));
    CHECK(!fs::exists(folder / "refs"));
  }
  change([](const Request&, Response&) {});
  CHECK(text_of(hub::fetch(name)) == body);
}

TEST_CASE_FIXTURE(ModelHub, "an etag that is no hash serves, unless it is no file name either") {
  etag = "../escape";
  CHECK(refusal() == doctest::Contains("does not answer as the Hub does"));
  etag = "5f3a-17";
  CHECK(text_of(hub::fetch(name)) == body);
}

TEST_CASE_FIXTURE(ModelHub, "a download resumes") {
  std::string last_range = "1000-";
  SUBCASE("after a cut") {
    change([](const Request& request, Response& response) {
      response.cut_off = request.range.empty();
    });
    last_range = std::to_string(body.size() / 2) + '-';
  }
  SUBCASE("what another process left") { leave_unfinished(body.substr(0, 1000)); }
  SUBCASE("from the start, if the server knows no ranges") {
    leave_unfinished(body.substr(0, 1000));
    server.answer_with([this](const Request&) { return serve({}, body, etag); });
  }
  SUBCASE("from the start, if what was left is damaged") {
    leave_unfinished(std::string(1000, 'x'));
    last_range = "";
  }
  CHECK(text_of(hub::fetch(name)) == body);
  CHECK(server.take_requests().back().range == last_range);
  CHECK(!fs::exists(folder / "blobs" / (etag + ".incomplete")));
}

TEST_CASE_FIXTURE(ModelHub, "a callback that throws cancels, and what arrived is kept") {
  const auto cancel = [](std::string_view, std::uint64_t done, std::uint64_t) {
    if (done > 0) {
      throw Cancelled();
    }
  };
  CHECK_THROWS_AS(hub::fetch(name, cancel), Cancelled);
  CHECK(fs::file_size(folder / "blobs" / (etag + ".incomplete")) > 0);
  CHECK(text_of(hub::fetch(name)) == body);
}

TEST_CASE_FIXTURE(ModelHub, "a download waits for the lock, and can be cancelled meanwhile") {
  const fs::path locks = home.path() / "hub/.locks/models--org--net";
  fs::create_directories(locks);
  const int lock = open((locks / (etag + ".lock")).c_str(), O_RDWR | O_CREAT, 0600);
  REQUIRE(flock(lock, LOCK_EX) == 0);
  CHECK_THROWS_AS(hub::fetch(name, [](auto, auto, auto) { throw Cancelled(); }), Cancelled);
  auto first = std::async(std::launch::async, [] { return hub::fetch(name); });
  auto second = std::async(std::launch::async, [] { return hub::fetch(name); });
  close(lock);
  CHECK(text_of(first.get()) == body);
  CHECK(text_of(second.get()) == body);
  CHECK(std::ranges::count(server.take_requests(), false, &Request::headers_only) == 1);
}

TEST_CASE_FIXTURE(ModelHub, "the cached copy serves when the server does not") {
  const fs::path file = hub::fetch(name);
  SUBCASE("offline") {
    setenv("HF_HUB_OFFLINE", "1", 1);
    server.take_requests();
    CHECK(failure(ErrorCode::network, [] { hub::fetch("org/net:other"); }) ==
          doctest::Contains("HF_HUB_OFFLINE is set"));
    CHECK(server.take_requests().empty());
  }
  SUBCASE("no connection") { server.stop(); }
  SUBCASE("an outage") {
    change([](const Request&, Response& response) { response.status = 503; });
  }
  SUBCASE("a new commit that does not arrive whole") {
    server.answer_with([](const Request& request) {
      return serve(request, "new", sha256_of("other"), second_commit);
    });
  }
  CHECK(hub::fetch(name) == file);
  CHECK(text_of(folder / "refs/main") == first_commit);
}

TEST_CASE_FIXTURE(ModelHub, "a moved branch is followed, and a cut blob is mended") {
  fs::resize_file(hub::fetch(name), 10);
  CHECK(text_of(hub::fetch(name)) == body);
  server.answer_with(
      [](const Request& request) { return serve(request, "", sha256_of(""), second_commit); });
  CHECK(text_of(hub::fetch(name)).empty());
  CHECK(text_of(folder / "refs/main") == second_commit);
}

TEST_CASE_FIXTURE(ModelHub, "the file store gets no token, and the redirect describes the file") {
  setenv("HF_TOKEN", "secret", 1);
  Server store([this](const Request& request) {
    return request.headers_only ? Response{.status = 403}
                                : serve(request, body, std::string(64, '0'), second_commit);
  });
  server.answer_with([&](const Request&) {
    return Response{.status = 302,
                    .headers = fmt::format("Location: {}/blob\r\nX-Repo-Commit: {}\r\n"
                                           "X-Linked-Etag: \"{}\"\r\nX-Linked-Size: {}\r\n",
                                           store.url(), first_commit, etag, body.size())};
  });
  leave_unfinished(body.substr(0, 1000));
  CHECK(text_of(hub::fetch(name)) == body);
  for (const Request& request : server.take_requests()) {
    CHECK(request.authorization == "Bearer secret");
  }
  const std::vector<Request> requests = store.take_requests();
  CHECK(requests.back().range == "1000-");
  CHECK(std::ranges::all_of(requests, &std::string::empty, &Request::authorization));
}

TEST_CASE_FIXTURE(ModelHub, "a missing file, and a cache that cannot be written, are explained") {
  std::ofstream(home.path() / "hub") << "a file";
  CHECK(refusal(ErrorCode::invalid_file) == doctest::Contains("HF_HUB_CACHE moves the cache"));
  server.answer_with([](const Request&) {
    return Response{.status = 404, .headers = "X-Error-Code: EntryNotFound\r\n"};
  });
  CHECK(refusal() == doctest::Contains("this revision has no such file"));
}

}  // namespace
}  // namespace wgk::test
