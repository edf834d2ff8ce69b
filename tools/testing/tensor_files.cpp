#include "testing/tensor_files.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "core/elements.hpp"
#include "io/tensor_file.hpp"
#include "package/node.hpp"
#include "testing/data.hpp"

namespace wgk::testing {
namespace {

using package::Node;

/// As a case file spells it, for readers whose only number is a double.
template <class T>
Json spelt(T element) {
  const double real = to_double(element);
  if constexpr (FloatElement<T>) {
    if (std::isnan(real)) {
      return "NaN";
    }
    return std::isinf(real) ? Json(real > 0 ? "Infinity" : "-Infinity") : Json(real);
  } else {
    return std::abs(real) < 0x1p53 ? Json(static_cast<std::int64_t>(element))
                                   : Json(std::to_string(element));
  }
}

Json listed(const HostTensor& tensor) {
  Json values = Json::array();
  visit_dtype(tensor.dtype, [&]<class T>(T) {
    for (const T element : elements<T>(tensor)) {
      values.push_back(spelt(element));
    }
  });
  return {{"kind", "values"}, {"values", std::move(values)}};
}

HostTensor parse(const std::string& bytes, const std::string& name, std::optional<DType> dtype) {
  try {
    return io::parse_npy(bytes, name, {.cast = dtype});
  } catch (const Error&) {
    if (dtype) {
      throw;
    }
    // NumPy's default is float64, which WebGPU lacks. Any other fault shows again.
    return io::parse_npy(bytes, name, {.cast = DType::float32});
  }
}

class Inliner {
 public:
  Inliner(std::string_view file, const ReadCaseData& read) : file_(file), read_(read) {}

  void inline_ports(Json& test, const std::string& list, const std::string& side) {
    if (!test.contains(side) || !test[side].is_object()) {
      return;
    }
    const std::string name = Node(test, file_, list).text_of("name");
    for (auto& [port, tensor] : test[side].get_ref<Json::object_t&>()) {
      if (tensor.contains("file")) {
        inline_tensor(tensor, fmt::format("{}[{:.200}].{}.{}", list, name, side, port),
                      side == "inputs");
      }
    }
  }

 private:
  /// An output keeps the type that the manifest infers, so its answer may be more precise.
  void inline_tensor(Json& json, const std::string& path, bool is_input) {
    const Node node(json, file_, path);
    if (node.find("data") || node.find("dist")) {
      node.refuse("a tensor has either a file or data");
    }
    const std::string name = node.at("file").text();
    const std::optional<Node> dtype = is_input ? node.find("dtype") : std::nullopt;
    const HostTensor tensor = parse(read_(name, fmt::format("{}: {}", file_, path)), name,
                                    dtype ? std::optional(dtype->dtype()) : std::nullopt);
    if (const std::optional<Node> shape = node.find("shape");
        shape && shape->json() != Json(tensor.shape)) {
      shape->refuse(fmt::format("{} has the shape {}", name, to_string(tensor.shape)));
    }
    values_ += static_cast<std::size_t>(element_count(tensor.shape));
    node.limit("listed values", values_, max_listed_values);
    json.erase("file");
    if (is_input) {
      json["dtype"] = to_string(tensor.dtype);
    }
    json["shape"] = tensor.shape;
    json["data"] = listed(tensor);
  }

  std::string_view file_;
  const ReadCaseData& read_;
  std::size_t values_ = 0;
};

}  // namespace

ReadCaseData case_data_of(const package::Package& package) {
  if (package.is_packed()) {
    return {};
  }
  return [&package](std::string_view path, std::string_view where) {
    return package.case_data(path, where);
  };
}

void inline_tensor_files(Json& case_file, std::string_view file, const ReadCaseData& read) {
  Inliner inliner(file, read);
  for (const std::string list : {"cases", "refusals"}) {
    if (read && case_file.contains(list)) {
      for (Json& test : case_file[list]) {
        inliner.inline_ports(test, list, "inputs");
        inliner.inline_ports(test, list, "outputs");
      }
    }
  }
}

}  // namespace wgk::testing
