// The module's functions, which src/module.js drives.
#include "requests.hpp"

namespace wgk::web {
namespace {

/// JavaScript's text, until the next call.
std::string& inbox() {
  static std::string text;
  return text;
}

Json failure(ErrorCode code, std::string_view message) {
  return {{"code", static_cast<int>(code)}, {"message", message}};
}

Task<std::string> serve() {
  Json reply;
  try {
    reply = {{"value", co_await answer(Json::parse(inbox()))}};
  } catch (const Error& error) {
    reply = failure(error.code(), error.what());
  } catch (const std::bad_alloc&) {
    reply = failure(ErrorCode::out_of_memory, "WebAssembly's memory is full");
  } catch (const std::exception& error) {
    reply = failure(ErrorCode::invalid_argument, error.what());
  }
  co_return reply.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace

std::map<std::uint64_t, std::any>& handles() {
  static std::map<std::uint64_t, std::any> all;
  return all;
}

Json give(std::any value) {
  static std::uint64_t last = 0;
  handles().emplace(++last, std::move(value));
  return last;
}

/// Room for the text that `start` or `complete` takes.
char* WGK_EXPORT(room)(std::size_t size) {
  inbox().resize(size);
  return inbox().data();
}

Task<std::string>* WGK_EXPORT(start)() { return new Task(serve()); }

/// Goes on as far as it can. Once it is done, gives its reply, which ends with a zero.
const char* WGK_EXPORT(advance)(Task<std::string>* task) {
  while (!task->await_ready()) {
    if (!task->state().awaited().is_complete()) {
      return nullptr;
    }
    task->state().resume();
  }
  inbox() = task->await_resume();
  return inbox().c_str();
}

/// Abandons it, if it is not done.
void WGK_EXPORT(end)(Task<std::string>* task) { delete task; }

/// `code` is negative for success.
void WGK_EXPORT(complete)(void* signal, int code) {
  Signal::claim(signal).complete(
      code < 0 ? std::nullopt : std::optional(Error(static_cast<ErrorCode>(code), inbox())));
}

}  // namespace wgk::web
