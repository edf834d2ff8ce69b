#include "hub/http.hpp"

#include <pthread.h>

#include <atomic>
#include <csignal>

#include "hub/fixture.hpp"

namespace wgk::test {
namespace {

using namespace std::chrono_literals;
using doctest::Contains;
using Waits = std::vector<long>;

/// A client that notes its waits, and does not sleep.
struct Retries : Hub {
  /// The server gives these answers in turn, and then the file.
  std::string get(const std::vector<Response>& answers) {
    server.answer_with([answers, next = std::size_t{0}](const Request&) mutable {
      return next < answers.size() ? answers[next++] : Response{.body = "the file"};
    });
    waits.clear();
    return client.get("file", 100).body;
  }

  doctest::String refusal(const std::vector<Response>& answers) {
    return failure(ErrorCode::network, [&] { get(answers); });
  }

  Waits waits;
  hub::Client client{hub::Settings::from_environment(),
                     [this](std::chrono::seconds wait, const std::string&) {
                       waits.push_back(wait.count());
                       return true;
                     }};
};

TEST_CASE_FIXTURE(Retries, "a fault that may pass is tried five times more") {
  const std::vector<std::pair<Response, const char*>> faults{
      {{408}, "HTTP 408"},
      {{429}, "too many requests"},
      {{500, "Oops"}, "HTTP 500"},
      {{502}, "HTTP 502"},
      {{503}, "HTTP 503"},
      {{504}, "HTTP 504"},
      {{.body = "the file", .cut_off = true}, "cut off"},
      {{.status = hang_up}, "cannot fetch"}};
  for (const auto& [fault, message] : faults) {
    CHECK(get(std::vector(5, fault)) == "the file");
    CHECK(refusal(std::vector(6, fault)) == Contains(message));
    CHECK(waits == Waits{1, 2, 4, 8, 8});
  }
}

TEST_CASE_FIXTURE(Retries, "a refused connection is tried again only if the server has answered") {
  Waits expected;
  SUBCASE("it has not") {}
  SUBCASE("it has") {
    get({});
    expected = {1, 2, 4, 8, 8};
  }
  server.stop();
  CHECK(refusal({}) == Contains("cannot fetch"));
  CHECK(waits == expected);
}

TEST_CASE_FIXTURE(Retries, "the server sets the wait") {
  const auto wait_after = [&](int status, const std::string& headers) {
    CHECK(get({{status, "", headers + "\r\n"}}) == "the file");
    return waits.at(0);
  };
  CHECK(wait_after(429, R"(RateLimit: "resolvers";r=0;t=300)") == 301);
  CHECK(wait_after(503, "Retry-After: 20") == 21);
  const std::string also = "\r\nRetry-After: 20";
  CHECK(wait_after(429, R"(ratelimit: "api" ; r = 0 ; t = 55)" + also) == 56);
  CHECK(wait_after(429, R"(RateLimit: "api";r=10;t=55)" + also) == 21);
  CHECK(wait_after(503, R"(RateLimit: "api";r=0;t=55)" + also) == 21);
  CHECK(wait_after(429, R"(RateLimit: "api";r=0;t=soon)") == 1);

  CHECK(get({{429, "", "Retry-After: 20\r\n"}, {500}}) == "the file");
  CHECK(waits == Waits{21, 2});
  CHECK(refusal({{429, "", "RateLimit: \"api\";r=0;t=301\r\n"}}) == Contains("try again in 301 s"));
  CHECK(waits.empty());
}

TEST_CASE_FIXTURE(Retries, "a lasting refusal is explained at once") {
  const auto coded = [](int status, const std::string& code) {
    return Response{status, "", "X-Error-Code: " + code + "\r\n"};
  };
  const std::vector<std::pair<Response, const char*>> refusals{
      {coded(404, "RepoNotFound"), "missing or private; for access, set HF_TOKEN"},
      {coded(404, "RevisionNotFound"), "has no such revision"},
      {coded(404, "EntryNotFound"), "has no such file"},
      {coded(401, "GatedRepo"), "is gated"},
      {coded(403, "GatedRepo"), "is gated"},
      {coded(403, "EgressLimitReached"), "download allowance"},
      {coded(404, "Novel"), "no such repository, revision or file"},
      {{403, "", "X-Error-Message: Disabled\x1b[2J\r\n"}, R"(the server says "Disabled\x1b[2J")"},
      {{400}, "HTTP 400"},
      {{501}, "HTTP 501"}};
  for (const auto& [response, message] : refusals) {
    CHECK(refusal({response}) == Contains(message));
    CHECK(waits.empty());
  }
}

TEST_CASE_FIXTURE(Hub, "HF_HUB_DOWNLOAD_TIMEOUT bounds a stall, which is tried again") {
  setenv("HF_HUB_DOWNLOAD_TIMEOUT", "soon", 1);
  CHECK(pull_failure(ErrorCode::invalid_argument) == Contains("HF_HUB_DOWNLOAD_TIMEOUT must"));

  setenv("HF_HUB_DOWNLOAD_TIMEOUT", "1", 1);
  std::atomic<bool> paused = false;
  server.answer_with([&](const Request&) {
    paused.wait(false);
    return Response{.body = "the file"};
  });
  hub::Client client(hub::Settings::from_environment(), [&](auto, const std::string&) {
    paused = true;
    paused.notify_all();
    return true;
  });
  const auto start = std::chrono::steady_clock::now();
  CHECK(client.get("file", 100).body == "the file");
  CHECK(std::chrono::steady_clock::now() - start < 20s);
}

TEST_CASE_FIXTURE(Hub, "a signal that the program handles ends a wait") {
  spoil("", [](Response& response) { response = {429, "", "Retry-After: 30\r\n"}; });
  const auto handler = std::signal(SIGUSR1, [](int) {});
  std::atomic<bool> done = false;
  std::thread signaller([&, waiter = pthread_self()] {
    for (; !done; std::this_thread::sleep_for(100ms)) {
      pthread_kill(waiter, SIGUSR1);
    }
  });
  CHECK(pull_failure(ErrorCode::network) == Contains("try again in 30 s"));
  CHECK(server.take_requests().size() == 1);
  done = true;
  signaller.join();
  std::signal(SIGUSR1, handler);
}

}  // namespace
}  // namespace wgk::test
