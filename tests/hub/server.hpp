#pragma once

#include <arpa/inet.h>
#include <doctest/doctest.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <utility>
#include <vector>

namespace wgk::test {

struct Request {
  std::string path;
  std::string authorization;
  bool headers_only = false;
  std::string range;  ///< What follows `bytes=`.
};

/// In place of a status: the server closes the connection without a word.
inline constexpr int hang_up = 0;

struct Response {
  int status = 200;
  std::string body;
  std::string headers;  ///< Each ended by CRLF.
  bool cut_off = false;
};

/// An HTTP server on a free loopback port. It answers one request at a time, on a thread of its
/// own.
class Server {
 public:
  using Handler = std::function<Response(const Request&)>;

  explicit Server(Handler handler) : handler_(std::move(handler)) {
    sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    auto* generic = reinterpret_cast<sockaddr*>(&address);
    REQUIRE(bind(socket_, generic, size) == 0);
    REQUIRE(listen(socket_, SOMAXCONN) == 0);
    REQUIRE(getsockname(socket_, generic, &size) == 0);
    port_ = ntohs(address.sin_port);
    thread_ = std::thread([this] {
      for (int connection = 0; (connection = accept(socket_, nullptr, nullptr)) >= 0;) {
        serve(connection);
        close(connection);
      }
    });
  }
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() {
    stop();
    close(socket_);
  }

  /// Connections are refused from now on.
  void stop() {
    shutdown(socket_, SHUT_RDWR);
    if (thread_.joinable()) {
      thread_.join();
    }
  }

  void answer_with(Handler handler) {
    const std::scoped_lock lock(mutex_);
    handler_ = std::move(handler);
  }

  /// The requests since the last call.
  std::vector<Request> take_requests() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(requests_, {});
  }

  [[nodiscard]] std::string url(const std::string& host = "127.0.0.1") const {
    return "http://" + host + ":" + std::to_string(port_);
  }

 private:
  static std::string between(const std::string& text, const std::string& start, char end) {
    const std::size_t at = text.find(start);
    const std::string rest = at == std::string::npos ? "" : text.substr(at + start.size());
    return rest.substr(0, rest.find(end));
  }

  void serve(int connection) {
    std::string head;
    for (std::array<char, 4096> buffer{}; !head.ends_with("\r\n\r\n");) {
      const ssize_t count = recv(connection, buffer.data(), buffer.size(), 0);
      if (count <= 0) {
        return;
      }
      head.append(buffer.data(), static_cast<std::size_t>(count));
    }
    const std::scoped_lock lock(mutex_);
    requests_.push_back({between(head, " ", ' '), between(head, "\nAuthorization: ", '\r'),
                         head.starts_with("HEAD "), between(head, "\nRange: bytes=", '\r')});
    const Response response = handler_(requests_.back());
    if (response.status == hang_up) {
      return;
    }
    const std::size_t sent =
        requests_.back().headers_only ? 0 : response.body.size() / (response.cut_off ? 2 : 1);
    const std::string text = "HTTP/1.1 " + std::to_string(response.status) +
                             " \r\nConnection: close\r\n" + response.headers +
                             "Content-Length: " + std::to_string(response.body.size()) +
                             "\r\n\r\n" + response.body.substr(0, sent);
    send(connection, text.data(), text.size(), MSG_NOSIGNAL);
  }

  int socket_ = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  int port_ = 0;
  std::mutex mutex_;
  Handler handler_;
  std::vector<Request> requests_;
  std::thread thread_;
};

}  // namespace wgk::test
