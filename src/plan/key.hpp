#pragma once

#include <array>
#include <bit>
#include <ranges>
#include <string>

#include "plan/plan.hpp"

namespace wgk::plan {

/// Writes keys for caches. Every sequence starts with its length and every value with its kind, so
/// no two keys run together.
class KeyWriter {
 public:
  KeyWriter() { bytes_.reserve(256); }

  template <class T>
    requires std::is_arithmetic_v<T> || std::is_enum_v<T>
  void add(T number) {
    bytes_.append(std::bit_cast<std::array<char, sizeof(T)>>(number).data(), sizeof(T));
  }

  template <std::ranges::sized_range Items>
  void add(const Items& items) {
    add(items.size());
    for (const auto& item : items) {
      add(item);
    }
  }

  template <class Name, class T>
  void add(const std::pair<Name, T>& named) {
    add(named.first);
    add(named.second);
  }

  void add(std::monostate /*none*/) {}

  void add(const Value& value) {
    add(value.data().index());
    std::visit([this](const auto& data) { add(data); }, value.data());
  }

  void add(const TensorType& type) {
    add(type.dtype);
    add(type.shape);
  }

  void add(const std::optional<TensorType>& type) {
    add(type.has_value());
    add(type.value_or(TensorType()));
  }

  void add(const std::string& text) {
    add(text.size());
    bytes_ += text;
  }

  void add(const Request& request) {
    const auto& [inputs, outputs, attributes, arguments, tunables, variant] = request;
    add(inputs);
    add(outputs);
    add(attributes);
    add(arguments);
    add(tunables);
    add(variant);
  }

  std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

}  // namespace wgk::plan
