#include "plan/helpers.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "core/fail.hpp"
#include "core/storage.hpp"
#include "plan/limits.hpp"

namespace wgk::plan {
namespace {

using jinja::Arguments;
using Datum = jinja::Value;

constexpr double infinity = std::numeric_limits<double>::infinity();

double number(Arguments arguments, std::size_t index) {
  return argument(arguments, index).to_number();
}

// One NaN makes the result NaN, which manifests rely on when a value is undefined.
template <class Better>
Datum extreme(Arguments arguments, double best, Better better) {
  for (const Datum& item : arguments) {
    const double value = item.to_number();
    if (std::isnan(value)) {
      return value;
    }
    best = better(value, best) ? value : best;
  }
  return best;
}

// Exact, where `ceil(log2(n))` is wrong just above a large power of two.
double log2_ceil(double n) {
  if (n <= 1) {
    return 0;
  }
  if (!std::isfinite(n)) {
    return n;
  }
  int exponent = 0;
  return std::frexp(n, &exponent) == 0.5 ? exponent - 1 : exponent;
}

Datum power(Arguments arguments) {
  const double base = number(arguments, 0);
  const double exponent = number(arguments, 1);
  // C gives 1 for these, and JavaScript NaN.
  if (std::abs(base) == 1 && !std::isfinite(exponent)) {
    return std::numeric_limits<double>::quiet_NaN();
  }
  return std::pow(base, exponent);
}

Datum is_unique_int_list(Arguments arguments) {
  const Datum list = argument(arguments, 0);
  if (!list.is_list()) {
    return false;
  }
  const double modulus = arguments.size() > 3 ? number(arguments, 3) : 0;
  std::set<double> seen;
  for (const Datum& item : list.as_list()) {
    if (!item.to_int64()) {
      return false;
    }
    const double value = item.as_number();
    const bool in_range = value >= number(arguments, 1) && value < number(arguments, 2);
    const double residue = modulus > 0 ? value - modulus * std::floor(value / modulus) : value;
    if (!in_range || !seen.insert(residue).second) {
      return false;
    }
  }
  return true;
}

Datum has(Arguments arguments) {
  const Datum object = argument(arguments, 0);
  const Datum key = argument(arguments, 1);
  if (object.is_list()) {
    const std::int64_t index = key.to_int64().value_or(-1);
    return index >= 0 && index < std::ssize(object.as_list());
  }
  return object.is_dict() && object.as_dict().find(key.to_string()) != nullptr;
}

Datum pick(Arguments arguments) {
  const Datum pairs = argument(arguments, 0);
  for (const Datum& pair : pairs.as_list()) {
    if (argument(pair.as_list(), 0).truthy()) {
      return argument(pair.as_list(), 1);
    }
  }
  return argument(arguments, 1);
}

DType dtype_named(const Datum& value, std::string_view helper) {
  const std::string name = value.to_string();
  if (const auto dtype = parse_dtype(name)) {
    return *dtype;
  }
  for (const DType dtype :
       {DType::float32, DType::float16, DType::int32, DType::uint32, DType::int64}) {
    if (name == wgsl_element(dtype)) {
      return dtype;
    }
  }
  fail(ErrorCode::invalid_package, "{} knows no type \"{}\"", helper, name);
}

void add_general_helpers(jinja::Scope& scope) {
  const auto add = [&](std::string_view name, jinja::Function body) {
    scope.set(name, Datum::function(std::move(body)));
  };
  add("ceil", [](Arguments a) { return std::ceil(number(a, 0)); });
  add("floor", [](Arguments a) { return std::floor(number(a, 0)); });
  add("pow", power);
  add("min", [](Arguments a) { return extreme(a, infinity, std::less<>()); });
  add("max", [](Arguments a) { return extreme(a, -infinity, std::greater<>()); });
  add("ceilDiv", [](Arguments a) { return std::ceil(number(a, 0) / number(a, 1)); });
  add("pow2ceil", [](Arguments a) { return std::exp2(log2_ceil(number(a, 0))); });
  add("log2ceil", [](Arguments a) { return log2_ceil(number(a, 0)); });
  add("isUniqueIntList", is_unique_int_list);
  add("has", has);
  add("pick", pick);
  add("dtypeBytes",
      [](Arguments a) { return gpu_bytes(dtype_named(argument(a, 0), "dtypeBytes")); });
  add("onnxDtypeCode",
      [](Arguments a) { return onnx_code(dtype_named(argument(a, 0), "onnxDtypeCode")); });
}

// A JavaScript Set, of which manifests use only `has`.
Datum set_of(const std::set<std::string, std::less<>>& names) {
  const auto contains = [names](Arguments a) { return names.contains(argument(a, 0).to_string()); };
  return jinja::Dict{{"has", Datum::function(contains)}};
}

Datum describe(const DeviceInfo& device) {
  jinja::Dict limits;
  for (const auto& [name, value] : device.limits) {
    const bool folds = name == "maxComputeWorkgroupsPerDimension";
    limits.set(name, folds ? std::min<std::uint64_t>(value, dispatch_fold_width) : value);
  }
  jinja::Dict adapter{{"vendor", device.vendor},
                      {"architecture", device.architecture},
                      {"backend", device.backend},
                      {"isFallbackAdapter", device.is_software}};
  if (device.subgroup_min_size != 0) {
    adapter.set("subgroupMinSize", device.subgroup_min_size);
  }
  if (device.subgroup_max_size != 0) {
    adapter.set("subgroupMaxSize", device.subgroup_max_size);
  }
  jinja::List configs;
  for (const SubgroupMatrixConfig& config : device.subgroup_matrix_configs) {
    configs.emplace_back(jinja::Dict{{"componentType", config.component_type},
                                     {"resultComponentType", config.result_component_type},
                                     {"M", config.m},
                                     {"N", config.n},
                                     {"K", config.k}});
  }
  if (!configs.empty()) {
    adapter.set("subgroupMatrixConfigs", std::move(configs));
  }
  return jinja::Dict{{"features", set_of(device.features)},
                     {"wgslLanguageFeatures", set_of(device.wgsl_features)},
                     {"limits", std::move(limits)},
                     {"adapterInfo", std::move(adapter)}};
}

}  // namespace

jinja::Scope device_scope(const DeviceInfo& device) {
  jinja::Scope scope;
  add_general_helpers(scope);
  add_shape_helpers(scope);
  scope.set("f16Ok", Datum::function([ok = device.features.contains("shader-f16")](Arguments a) {
              const std::string type = argument(a, 0).to_string();
              return ok || (type != "f16" && type != "float16");
            }));
  scope.set("device", describe(device));
  scope.set("DISPATCH_FOLD_WIDTH", dispatch_fold_width);
  return scope;
}

}  // namespace wgk::plan
