#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/json.hpp"

namespace wgk {

/// Options that C or JavaScript gives as a JSON object. A null is as if left out.
class JsonOptions {
 public:
  explicit JsonOptions(const Json& json);

  /// Leaves `option` as it is, if it is not given. Throws for a value of another kind.
  template <class T>
  JsonOptions& read(const char* name, T& option) {
    if (const Json* value = find(name)) {
      take(name, *value, option);
    }
    return *this;
  }
  /// Throws for a name that was not read.
  void finish() const;

 private:
  const Json* find(const char* name);

  static void take(const char* name, const Json& json, bool& option);
  static void take(const char* name, const Json& json, std::int64_t& option);
  static void take(const char* name, const Json& json, std::uint64_t& option);
  static void take(const char* name, const Json& json, double& option);
  static void take(const char* name, const Json& json, std::string& option);
  static void take(const char* name, const Json& json, Values& option);
  static std::vector<const Json*> items(const char* name, const Json& json);

  template <class T>
  static void take(const char* name, const Json& json, std::optional<T>& option) {
    take(name, json, option.emplace());
  }
  template <class T>
  static void take(const char* name, const Json& json, std::vector<T>& option) {
    for (const Json* item : items(name, json)) {
      take(name, *item, option.emplace_back());
    }
  }

  const Json& json_;
  std::vector<std::string> known_;
};

}  // namespace wgk
