#include <wgk/hub.hpp>

#include "hub/fixture.hpp"
#include "hub/locate.hpp"

namespace wgk::test {
namespace {

using doctest::Contains;

std::string authorization_sent(Server& server) {
  hub::pull(repository);
  return server.take_requests().at(0).authorization;
}

bool is_cached_in(const std::filesystem::path& folder) {
  return hub::pull(repository).folder.string().starts_with((folder / "wgk/v2/").string());
}

TEST_CASE_FIXTURE(Hub, "each source of a token outranks the one before") {
  CHECK(authorization_sent(server) == "");
  home.write("token", "hf_saved\n");
  CHECK(authorization_sent(server) == "Bearer hf_saved");
  setenv("HF_TOKEN_PATH", "~/other", 1);
  CHECK(authorization_sent(server) == "");
  home.write("other", " hf_\r\nother\r\n");
  CHECK(authorization_sent(server) == "Bearer hf_other");
  setenv("HF_TOKEN", "", 1);
  setenv("HUGGING_FACE_HUB_TOKEN", "hf_older", 1);
  CHECK(authorization_sent(server) == "Bearer hf_older");
  setenv("HF_TOKEN", "hf_newer", 1);
  CHECK(authorization_sent(server) == "Bearer hf_newer");
}

TEST_CASE_FIXTURE(Hub, "HF_HUB_DISABLE_IMPLICIT_TOKEN withholds every token") {
  SUBCASE("HF_TOKEN") { setenv("HF_TOKEN", "hf_secret", 1); }
  SUBCASE("its older name") { setenv("HUGGING_FACE_HUB_TOKEN", "hf_secret", 1); }
  SUBCASE("the saved login") { home.write("token", "hf_secret"); }
  setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "0", 1);
  CHECK(authorization_sent(server) == "Bearer hf_secret");
  setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "yes", 1);
  CHECK(authorization_sent(server) == "");
  spoil("", [](Response& response) { response = {401}; });
  CHECK(pull_failure(ErrorCode::network) == Contains("HF_HUB_DISABLE_IMPLICIT_TOKEN is set"));
}

TEST_CASE_FIXTURE(Hub, "a bad login is named, never shown, and does not lock the cache") {
  const std::string folder = hub::locate(repository, {});
  spoil("", [](Response& response) { response = {401}; });
  for (const auto& [saved, code] : {std::pair{"hf_secret", ErrorCode::network},
                                    std::pair{"token: hf_secret", ErrorCode::invalid_argument}}) {
    home.write("token", saved);
    const doctest::String message = pull_failure(code);
    CHECK(message == Contains((home / "token").c_str()));
    CHECK(message != Contains("hf_secret"));
    CHECK(hub::locate(repository, {}) == folder);
  }
}

TEST_CASE_FIXTURE(Hub, "a password in HF_ENDPOINT is sent, but not shown or made part of the key") {
  const std::string folder = hub::locate(repository, {});
  server.take_requests();
  const std::string host = server.url().substr(7);
  setenv("HF_ENDPOINT", ("http://me:secret@" + host).c_str(), 1);
  CHECK(authorization_sent(server) == "Basic bWU6c2VjcmV0");
  CHECK(hub::locate(repository, {}) == folder);

  ErrorCode code = ErrorCode::network;
  SUBCASE("a refusal") {
    spoil("", [](Response& response) { response = {404}; });
  }
  SUBCASE("no server") { server.stop(); }
  SUBCASE("no scheme") {
    setenv("HF_ENDPOINT", ("me:secret@" + host).c_str(), 1);
    code = ErrorCode::invalid_argument;
  }
  const doctest::String message = pull_failure(code);
  CHECK(message == Contains(host.c_str()));
  CHECK(message != Contains("secret"));
}

TEST_CASE_FIXTURE(Hub, "TRANSFORMERS_OFFLINE counts while HF_HUB_OFFLINE is unset") {
  setenv("TRANSFORMERS_OFFLINE", "On", 1);
  setenv("HF_HUB_OFFLINE", "", 1);
  CHECK(pull_failure(ErrorCode::network) == Contains("TRANSFORMERS_OFFLINE is set"));
  CHECK(server.take_requests().empty());
  setenv("HF_HUB_OFFLINE", "0", 1);
  CHECK(hub::pull(repository).commit == first_commit);
}

TEST_CASE_FIXTURE(Hub, "each place for the cache outranks the one before") {
  setenv("HF_HOME", "", 1);
  CHECK(is_cached_in(home / ".cache/huggingface"));
  setenv("XDG_CACHE_HOME", (home / "xdg").c_str(), 1);
  CHECK(is_cached_in(home / "xdg/huggingface"));
  for (const char* name : {"HF_HOME", "HUGGINGFACE_HUB_CACHE", "HF_HUB_CACHE"}) {
    setenv(name, (home / name).c_str(), 1);
    CHECK(is_cached_in(home / name));
  }
}

TEST_CASE_FIXTURE(Hub, "a path may hold ~ and variables") {
  setenv("HF_HOME", "~", 1);
  CHECK(is_cached_in(home.path()));
  setenv("HF_HUB_CACHE", "$HOME/a", 1);
  CHECK(is_cached_in(home / "a"));
  setenv("HF_HUB_CACHE", "${HOME}/$HF_TOKEN/${HOME/$", 1);
  CHECK(is_cached_in(home / "$HF_TOKEN/${HOME/$"));
}

}  // namespace
}  // namespace wgk::test
