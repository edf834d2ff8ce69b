#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace wgk {

/// An attribute, a scalar argument or a tunable. It holds what JSON can, plus infinities and NaN.
class Value {
 public:
  using List = std::vector<Value>;
  using Record = std::vector<std::pair<std::string, Value>>;
  using Data = std::variant<std::monostate, bool, std::int64_t, double, std::string, List, Record>;

  Value() = default;
  Value(bool flag) : data_(flag) {}
  template <std::integral T>
  Value(T number) : data_(static_cast<std::int64_t>(number)) {}
  template <std::floating_point T>
  Value(T number) : data_(static_cast<double>(number)) {}
  Value(const char* text) : data_(std::string(text)) {}
  Value(std::string text) : data_(std::move(text)) {}
  Value(Record members) : data_(std::move(members)) {}
  template <class T>
  Value(const std::vector<T>& items) : data_(List(items.begin(), items.end())) {}

  [[nodiscard]] const Data& data() const noexcept { return data_; }
  bool operator==(const Value& other) const;

 private:
  Data data_;
};

using Values = std::map<std::string, Value, std::less<>>;

}  // namespace wgk
