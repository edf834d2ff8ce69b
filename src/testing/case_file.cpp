#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <ranges>

#include "core/elements.hpp"
#include "core/fail.hpp"
#include "core/json.hpp"
#include "core/names.hpp"
#include "package/cases.hpp"
#include "testing/cases.hpp"
#include "testing/node.hpp"

namespace wgk::testing {
namespace {

/// What a file's lists of values may hold in all, with each `$ref` counted again.
constexpr std::size_t max_listed_values = std::size_t{1} << 24U;

template <class T>
std::optional<T> whole_number(std::string_view text) {
  T value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  return error == std::errc{} && end == text.data() + text.size() ? std::optional(value)
                                                                  : std::nullopt;
}

Number integer(std::integral auto value) {
  return {static_cast<double>(value), static_cast<std::uint64_t>(value)};
}

Number number_in(const Json& json, const Node& place) {
  if (json.is_number_float()) {
    return {json.get<double>()};
  }
  if (json.is_number_unsigned() || json.is_boolean()) {
    return integer(json.is_boolean() ? std::uint64_t{json.get<bool>()} : json.get<std::uint64_t>());
  }
  if (json.is_number()) {
    return integer(json.get<std::int64_t>());
  }
  const std::string text = json.is_string() ? json.get<std::string>() : "";
  if (text == "NaN" || text == "Infinity" || text == "-Infinity") {
    return {std::stod(text)};
  }
  if (const auto value = whole_number<std::uint64_t>(text)) {
    return integer(*value);
  }
  const auto value = whole_number<std::int64_t>(text);
  Node(json, place.place()).expect(value.has_value(), "a number");
  return integer(*value);
}

Number number_in(const Node& node) { return number_in(node.json(), node); }

Shape shape_in(const Node& node) {
  Shape shape;
  for (const Json& dimension : node.items()) {
    node.expect(dimension.is_number_integer() && dimension.get<std::int64_t>() >= 0, "a shape");
    shape.push_back(dimension.get<std::int64_t>());
  }
  return shape;
}

DType dtype_in(const Node& node) {
  const std::optional<DType> dtype = parse_dtype(node.text());
  node.expect(dtype.has_value(), "an element type");
  return *dtype;
}

Values values_in(const Node& node, const std::string& key) {
  Values values;
  for (const auto& [name, member] : node.members(key)) {
    values[name] = to_value(member.json());
  }
  return values;
}

void read_modifiers(const Node& node, Data& data) {
  if (const std::optional<Node> sprinkle = node.find("sprinkle")) {
    const bool is_list = sprinkle->json().is_array();
    for (const Json& json : is_list ? sprinkle->items() : Json::array_t(1, sprinkle->json())) {
      const Node one(json, sprinkle->place());
      data.sprinkles.push_back({number_in(one.at("value")), number_in(one.at("share")).real});
    }
  }
  if (const std::optional<Node> order = node.find("order")) {
    const std::string name = order->text();
    order->expect(name == "ascending" || name == "descending", "ascending or descending");
    data.order = name == "ascending" ? Data::Order::ascending : Data::Order::descending;
  }
  for (const auto& [key, value] : node.members("set")) {
    const auto index = whole_number<std::int64_t>(key);
    if (!index) {
      value.refuse("the key is not an element's index");
    }
    data.set.emplace_back(*index, number_in(value));
  }
}

void read_distribution(const Node& node, Data& data) {
  if (const std::optional<Node> seed = node.find("seed")) {
    seed->expect(seed->json().is_number_integer(), "a whole number");
    data.seed = seed->json().get<std::uint64_t>();
  }
  data.scale = node.real("scale").value_or(1);
  data.offset = node.real("offset").value_or(0);
  if (const std::optional<Node> min = node.find("min")) {
    data.min = number_in(*min);
  }
  if (const std::optional<Node> max = node.find("max")) {
    data.max = number_in(*max);
    max->expect(!data.min || data.min->real <= data.max->real, "no less than min");
  }
}

class CaseReader {
 public:
  explicit CaseReader(const Node& root) : root_(root) {}

  Case read(const Node& unnamed, bool is_refusal) {
    Case test{.name = unnamed.at("name").text()};
    const Node node(unnamed.json(), fmt::format("{} ({})", unnamed.place(), test.name));
    for (const auto& [name, input] : node.members("inputs")) {
      test.inputs[name] = read_input(input, test.inputs.size());
    }
    test.absolute_tolerance = node.real("tolerance");
    test.relative_tolerance = node.real("relTolerance");
    for (const auto& [name, output] : node.members("outputs")) {
      test.outputs[name] = read_output(output);
    }
    test.attributes = values_in(node, "attrs");
    test.arguments = values_in(node, "args");
    test.tunables = values_in(node, "tunables");
    if (const std::optional<Node> preset = node.find("preset")) {
      test.preset = preset->text();
    }
    if (const std::optional<Node> needs = node.find("requires")) {
      test.requirements = package::parse_requirements(needs->json(), needs->place());
    }
    if (const std::optional<Node> skip = node.find("skipGpu")) {
      const bool permanent = skip->at("category").text() == "permanent";
      test.skip_gpu = permanent ? SkipGpu::permanent : SkipGpu::todo;
    }
    if (is_refusal) {
      test.refusal = node.at("message").text();
    }
    return test;
  }

 private:
  std::vector<Number> read_values(const Node& node) {
    const Json* list = &node.json();
    if (list->is_object()) {
      const std::string_view prefix = "#/fixtureArrays/";
      const std::string target = node.at("$ref").text();
      node.expect(target.starts_with(prefix), "a reference into fixtureArrays");
      list = &root_.at("fixtureArrays").at(target.substr(prefix.size())).json();
    }
    const Json::array_t& items = Node(*list, node.place()).items();
    listed_values_ += items.size();
    if (listed_values_ > max_listed_values) {
      node.refuse(fmt::format("the file lists more than {} values", max_listed_values));
    }
    std::vector<Number> values;
    values.reserve(items.size());
    for (const Json& item : items) {
      values.push_back(number_in(item, node));
    }
    return values;
  }

  Data read_data(const Node& node, const std::string& kind, std::uint64_t seed) {
    using Kind = Data::Kind;
    const std::map<std::string, Kind> kinds{
        {"values", Kind::values},     {"cycle", Kind::cycle},
        {"constant", Kind::cycle},    {"negativeInfinity", Kind::cycle},
        {"linspace", Kind::linspace}, {"fillFloat32", Kind::waves},
        {"normal", Kind::normal},     {"uniform", Kind::uniform},
        {"randint", Kind::randint},   {"bits", Kind::bits}};
    if (!kinds.contains(kind)) {
      const auto names = std::views::keys(kinds);
      node.refuse(unknown_name("kind of data", kind, {names.begin(), names.end()}));
    }
    Data data{.kind = kinds.at(kind), .seed = seed};
    read_distribution(node, data);
    if (kind == "values" || kind == "cycle") {
      data.values = read_values(node.at("values"));
    } else if (kind == "constant") {
      data.values = {number_in(node.at("value"))};
    } else if (kind == "negativeInfinity") {
      data.values = {{-std::numeric_limits<double>::infinity()}};
    } else if (kind == "linspace") {
      data.min = number_in(node.at("start"));
      data.max = number_in(node.at("end"));
    } else if (kind == "fillFloat32") {
      data.sin_step = node.real("sinStep").value_or(0);
      data.cos_step = node.real("cosStep").value_or(0);
      data.quantum = node.real("srqStep").value_or(0);
    }
    read_modifiers(node, data);
    return data;
  }

  Data read_data(const Node& node, std::uint64_t seed) {
    const std::string kind = node.at("kind").text();
    node.allow_only({"kind", "values", "value", "start", "end", "sinStep", "cosStep", "srqStep",
                     "seed", "scale", "offset", "min", "max", "sprinkle", "order", "set"});
    return read_data(node, kind, seed);
  }

  CaseInput read_input(const Node& node, std::uint64_t seed) {
    const std::optional<Node> dtype = node.find("dtype");
    const plan::TensorType type{dtype ? dtype_in(*dtype) : DType::float32,
                                shape_in(node.at("shape"))};
    if (const std::optional<Node> data = node.find("data")) {
      return {type, read_data(*data, seed)};
    }
    const std::optional<Node> dist = node.find("dist");
    const std::string fallback = is_float(type.dtype) ? "normal" : "randint";
    return {type, read_data(node, dist ? dist->text() : fallback, seed)};
  }

  CaseOutput read_output(const Node& node) {
    CaseOutput output{.absolute_tolerance = node.real("tolerance"),
                      .relative_tolerance = node.real("relTolerance")};
    if (const std::optional<Node> dtype = node.find("dtype")) {
      output.dtype = dtype_in(*dtype);
    }
    if (const std::optional<Node> shape = node.find("shape")) {
      output.shape = shape_in(*shape);
    }
    if (const std::optional<Node> data = node.find("data")) {
      output.data = read_data(*data, 0);
    }
    return output;
  }

  const Node& root_;
  std::size_t listed_values_ = 0;
};

}  // namespace

CaseFile parse_cases(std::string_view text, std::string_view file) {
  Json json = parse_json(text, file, ErrorCode::invalid_file);
  const Node root(json, std::string(file));
  root.expect(root.find("cases") || root.find("refusals"), "a file with \"cases\"");
  package::expand_each(json, file);
  CaseFile result;
  CaseReader reader(root);
  for (const std::string key : {"cases", "refusals"}) {
    if (const std::optional<Node> list = root.find(key)) {
      std::size_t index = 0;
      for (const Json& item : list->items()) {
        const Node node(item, fmt::format("{}: {}[{}]", file, key, index++));
        result.cases.push_back(reader.read(node, key == "refusals"));
      }
    }
  }
  for (const auto& [name, choices] : root.members("tunableSpace")) {
    std::ranges::transform(choices.items(), std::back_inserter(result.tunable_space[name]),
                           to_value);
  }
  return result;
}

}  // namespace wgk::testing
