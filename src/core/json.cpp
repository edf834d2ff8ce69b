#include "core/json.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>
#include <nlohmann/json.hpp>
#include <set>

#include "core/fail.hpp"

namespace wgk {
namespace {

constexpr std::size_t max_nesting = 64;

// Tells how far the parser has read, which its events do not.
struct Cursor {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  const char* at;
  std::size_t* consumed;

  reference operator*() const { return *at; }
  Cursor& operator++() {
    ++at;
    ++*consumed;
    return *this;
  }
  bool operator==(const Cursor& other) const { return at == other.at; }
};

// The library's own builder takes any depth, keeps the last of two equal keys, and needs quadratic
// time for an ordered object.
class Builder {
 public:
  Builder(std::string_view text, std::string_view file, ErrorCode code)
      : text_(text), file_(file), code_(code), open_(1) {}

  Json build() {
    Json::sax_parse(Cursor{std::to_address(text_.begin()), &consumed_},
                    Cursor{std::to_address(text_.end()), &consumed_}, this);
    return std::move(open_.front().values.front());
  }

  bool null() { return add(nullptr); }
  bool boolean(bool flag) { return add(flag); }
  bool number_integer(std::int64_t number) { return add(number); }
  bool number_unsigned(std::uint64_t number) { return add(number); }
  bool number_float(double number, const std::string& /*text*/) { return add(number); }
  bool string(std::string& text) { return add(text); }
  static bool binary(Json::binary_t& /*bytes*/) { return false; }
  bool start_object(std::size_t /*size*/) { return open(); }
  bool start_array(std::size_t /*size*/) { return open(); }

  bool key(std::string& name) {
    const auto [place, is_new] = open_.back().seen.insert(name);
    if (!is_new) {
      refuse(fmt::format("the key {:?} is repeated", name));
    }
    open_.back().keys.push_back(&*place);
    return true;
  }

  bool end_object() {
    Json::object_t members;
    Container& last = open_.back();
    members.reserve(last.keys.size());
    for (std::size_t i = 0; i < last.keys.size(); ++i) {
      members.emplace_back(*last.keys[i], std::move(last.values[i]));
    }
    open_.pop_back();
    return add(std::move(members));
  }

  bool end_array() {
    Json items = std::move(open_.back().values);
    open_.pop_back();
    return add(std::move(items));
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) const {
    const std::string_view message = error.what();
    const std::size_t cause = message.find("syntax error");
    refuse(fmt::format("not valid JSON: {:.200}",
                       message.substr(cause == std::string::npos ? message.find(' ') + 1 : cause)));
  }

 private:
  struct Container {
    std::set<std::string> seen;
    std::vector<const std::string*> keys;
    Json::array_t values;
  };

  bool open() {
    if (open_.size() > max_nesting) {
      refuse(fmt::format("lists and objects are nested more than {} deep", max_nesting));
    }
    open_.emplace_back();
    return true;
  }

  bool add(Json value) {
    open_.back().values.push_back(std::move(value));
    return true;
  }

  [[noreturn]] void refuse(std::string_view cause) const {
    const std::string_view before = text_.substr(0, std::max<std::size_t>(consumed_, 1) - 1);
    fail(code_, "{}:{}: {}", file_, 1 + std::ranges::count(before, '\n'), cause);
  }

  std::string_view text_;
  std::string_view file_;
  ErrorCode code_;
  std::size_t consumed_ = 0;
  std::vector<Container> open_;
};

std::string non_finite_name(double number) {
  if (std::isnan(number)) {
    return "NaN";
  }
  return number > 0 ? "Infinity" : "-Infinity";
}

struct ToJson {
  Json operator()(std::monostate /*null*/) const { return nullptr; }
  Json operator()(const auto& scalar) const { return scalar; }
  Json operator()(double number) const {
    return std::isfinite(number) ? Json(number) : Json(non_finite_name(number));
  }
  Json operator()(const Value::List& items) const {
    Json list = Json::array();
    for (const Value& item : items) {
      list.push_back(to_json(item));
    }
    return list;
  }
  Json operator()(const Value::Record& members) const {
    Json object = Json::object();
    for (const auto& [key, member] : members) {
      object[key] = to_json(member);
    }
    return object;
  }
};

struct ToString {
  std::string operator()(std::monostate /*null*/) const { return "null"; }
  std::string operator()(const auto& scalar) const { return fmt::to_string(scalar); }
  std::string operator()(const std::string& text) const { return fmt::format("{:?}", text); }
  std::string operator()(double number) const {
    return std::isfinite(number) ? fmt::to_string(number) : non_finite_name(number);
  }
  std::string operator()(const Value::List& items) const {
    std::vector<std::string> parts;
    parts.reserve(items.size());
    for (const Value& item : items) {
      parts.push_back(to_string(item));
    }
    return fmt::format("[{}]", fmt::join(parts, ", "));
  }
  std::string operator()(const Value::Record& members) const {
    std::vector<std::string> parts;
    parts.reserve(members.size());
    for (const auto& [key, member] : members) {
      parts.push_back(fmt::format("{:?}: {}", key, to_string(member)));
    }
    return fmt::format("{{{}}}", fmt::join(parts, ", "));
  }
};

}  // namespace

Json parse_json(std::string_view text, std::string_view file, ErrorCode code) {
  if (text.find('\0') != std::string_view::npos) {
    fail(code, "{}: not valid JSON: it holds zero bytes; if it is UTF-16, save it as UTF-8", file);
  }
  return Builder(text, file, code).build();
}

Value to_value(const Json& json) {
  if (json.is_boolean()) {
    return json.get<bool>();
  }
  if (json.is_number()) {
    constexpr std::uint64_t largest = std::numeric_limits<std::int64_t>::max();
    const bool too_large = json.is_number_unsigned() && json.get<std::uint64_t>() > largest;
    return json.is_number_float() || too_large ? Value(json.get<double>())
                                               : Value(json.get<std::int64_t>());
  }
  if (json.is_string()) {
    return json.get<std::string>();
  }
  if (json.is_array()) {
    Value::List items;
    std::ranges::transform(json, std::back_inserter(items), to_value);
    return items;
  }
  if (json.is_object()) {
    Value::Record members;
    for (const auto& [key, member] : json.get_ref<const Json::object_t&>()) {
      members.emplace_back(key, to_value(member));
    }
    return members;
  }
  return {};
}

Json to_json(const Value& value) { return std::visit(ToJson{}, value.data()); }

std::string to_string(const Value& value) { return std::visit(ToString{}, value.data()); }

}  // namespace wgk
