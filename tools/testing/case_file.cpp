#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>
#include <ranges>

#include "core/elements.hpp"
#include "core/fail.hpp"
#include "core/json.hpp"
#include "core/names.hpp"
#include "package/cases.hpp"
#include "package/node.hpp"
#include "testing/cases.hpp"

namespace wgk::testing {
namespace {

using package::Node;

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
  if (!value) {
    place.refuse(fmt::format("expected a number, got {:.80}", json.dump()));
  }
  return integer(*value);
}

Number number_in(const Node& node) { return number_in(node.json(), node); }

std::optional<double> real_in(const Node& node, std::string_view key) {
  const std::optional<Node> found = node.find(key);
  return found ? std::optional(found->number()) : std::nullopt;
}

Shape shape_in(const Node& node) {
  Shape shape;
  for (const Node& dimension : node.items()) {
    shape.push_back(static_cast<std::int64_t>(dimension.whole_number(0)));
  }
  return shape;
}

Values values_in(const Node& node, std::string_view key) {
  Values values;
  for (const Node& member : node.members_of(key)) {
    values[member.key()] = member.value();
  }
  return values;
}

void read_modifiers(const Node& node, Data& data) {
  if (const std::optional<Node> sprinkle = node.find("sprinkle")) {
    for (const Node& one : sprinkle->is_list() ? sprinkle->items() : std::vector{*sprinkle}) {
      one.allow_keys({"value", "share"});
      data.sprinkles.push_back({number_in(one.at("value")), one.at("share").number()});
    }
  }
  if (const std::optional<Node> order = node.find("order")) {
    const bool ascends = order->choice("order", {"ascending", "descending"}) == 0;
    data.order = ascends ? Data::Order::ascending : Data::Order::descending;
  }
  for (const Node& value : node.members_of("set")) {
    const auto index = whole_number<std::int64_t>(value.key());
    if (!index) {
      value.refuse("the key is not an element's index");
    }
    data.set.emplace_back(*index, number_in(value));
  }
}

void read_distribution(const Node& node, Data& data) {
  if (const std::optional<Node> seed = node.find("seed")) {
    data.seed = seed->whole_number(0);
  }
  data.scale = real_in(node, "scale").value_or(1);
  data.offset = real_in(node, "offset").value_or(0);
  if (const std::optional<Node> min = node.find("min")) {
    data.min = number_in(*min);
  }
  if (const std::optional<Node> max = node.find("max")) {
    data.max = number_in(*max);
    if (data.min && data.min->real > data.max->real) {
      max->refuse("max lies below min");
    }
  }
}

struct KindOfData {
  Data::Kind kind;
  std::vector<std::string> fields;
};

/// Refuses a field that the kind would ignore, so that the data is what the case seems to say.
Data::Kind checked_kind(const Node& node, const std::string& name, std::vector<std::string> keys) {
  using enum Data::Kind;
  static const std::map<std::string, KindOfData> kinds{
      {"values", {values, {"values"}}},
      {"cycle", {cycle, {"values"}}},
      {"constant", {cycle, {"value"}}},
      {"negativeInfinity", {cycle, {}}},
      {"linspace", {linspace, {"start", "end", "scale", "offset"}}},
      {"fillFloat32", {waves, {"sinStep", "cosStep", "srqStep", "scale", "offset"}}},
      {"normal", {normal, {"scale", "offset"}}},
      {"uniform", {uniform, {"min", "max", "scale", "offset"}}},
      {"randint", {randint, {"min", "max"}}},
      {"bits", {bits, {}}}};
  const auto found = kinds.find(name);
  if (found == kinds.end()) {
    const auto names = std::views::keys(kinds);
    node.refuse(unknown_name("kind of data", name, {names.begin(), names.end()}));
  }
  std::ranges::copy(found->second.fields, std::back_inserter(keys));
  keys.insert(keys.end(), {"seed", "sprinkle", "order", "set"});
  for (const Node& member : node.members()) {
    if (std::ranges::count(keys, member.key()) == 0) {
      node.refuse(fmt::format("{} data: {}", name, unknown_name("key", member.key(), keys)));
    }
  }
  return found->second.kind;
}

class CaseReader {
 public:
  CaseReader(const Node& root, Unreadable unreadable) : root_(root), unreadable_(unreadable) {}

  Case read(const Node& unnamed, bool is_refusal) {
    const std::string& name = unnamed.at("name").text();
    const Node node(unnamed.json(), unnamed.file(),
                    fmt::format("{} ({:.200})", unnamed.path(), name));
    try {
      return read_case(node, is_refusal);
    } catch (const Error& error) {
      if (unreadable_ == Unreadable::refuse || error.code() == ErrorCode::limit_exceeded) {
        throw;
      }
      // A report names the case itself.
      std::string_view cause = error.what();
      if (const std::string place = fmt::format("{}: {}", node.file(), node.path());
          cause.starts_with(place)) {
        cause.remove_prefix(cause.find_first_not_of(".: ", place.size()));
      }
      return {.name = name,
              .preset = node.text_of("preset"),
              .unreadable = fmt::format("wgk cannot read it: {}", cause)};
    }
  }

 private:
  Case read_case(const Node& node, bool is_refusal) {
    Case test{.name = node.at("name").text()};
    // A misspelt key would quietly test something else.
    node.allow_keys({"name", "inputs", "outputs", "attrs", "args", "tunables", "tolerance",
                     "relTolerance", "requires", "skipGpu", "message", "provenance", "preset",
                     "vars", "bench"});
    for (const Node& input : node.members_of("inputs")) {
      test.inputs[input.key()] = read_input(input, test.inputs.size());
    }
    test.absolute_tolerance = real_in(node, "tolerance");
    test.relative_tolerance = real_in(node, "relTolerance");
    for (const Node& output : node.members_of("outputs")) {
      test.outputs[output.key()] = read_output(output);
    }
    test.attributes = values_in(node, "attrs");
    test.arguments = values_in(node, "args");
    test.tunables = values_in(node, "tunables");
    test.preset = node.text_of("preset");
    if (const std::optional<Node> needs = node.find("requires")) {
      test.requirements = package::parse_requirements(
          needs->json(), fmt::format("{}: {}", node.file(), node.path()));
    }
    if (const std::optional<Node> skip = node.find("skipGpu")) {
      const bool permanent = skip->at("category").text() == "permanent";
      test.skip_gpu = permanent ? SkipGpu::permanent : SkipGpu::todo;
    }
    if (is_refusal) {
      test.refusal = node.at("message").text();
    } else if (const std::optional<Node> message = node.find("message")) {
      message->refuse("only a member of \"refusals\" has a message");
    }
    return test;
  }

  std::vector<Number> read_values(const Node& node) {
    Node list = node;
    if (node.is_object()) {
      const std::string_view prefix = "#/fixtureArrays/";
      const std::string target = node.at("$ref").text();
      if (!target.starts_with(prefix)) {
        node.refuse(fmt::format("a $ref starts with {}", prefix));
      }
      list = root_.at("fixtureArrays").at(target.substr(prefix.size()));
    }
    if (!list.is_list()) {
      list.refuse("expected a list of numbers");
    }
    const Json& items = list.json();
    listed_values_ += items.size();
    node.limit("listed values", listed_values_, max_listed_values);
    std::vector<Number> values;
    values.reserve(items.size());
    for (const Json& item : items) {
      values.push_back(number_in(item, node));
    }
    return values;
  }

  /// `other_keys` are those of `node` that do not describe the data.
  Data read_data(const Node& node, const std::string& kind, std::uint64_t seed,
                 package::Words other_keys) {
    Data data{.kind = checked_kind(node, kind, {other_keys.begin(), other_keys.end()}),
              .seed = seed};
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
      data.sin_step = real_in(node, "sinStep").value_or(0);
      data.cos_step = real_in(node, "cosStep").value_or(0);
      data.quantum = real_in(node, "srqStep").value_or(0);
    }
    read_modifiers(node, data);
    return data;
  }

  Data read_data(const Node& node, std::uint64_t seed) {
    return read_data(node, node.at("kind").text(), seed, {"kind"});
  }

  CaseInput read_input(const Node& node, std::uint64_t seed) {
    const std::optional<Node> dtype = node.find("dtype");
    const plan::TensorType type{dtype ? dtype->dtype() : DType::float32,
                                shape_in(node.at("shape"))};
    if (const std::optional<Node> data = node.find("data")) {
      node.allow_keys({"dtype", "shape", "data"});
      return {type, read_data(*data, seed)};
    }
    const std::optional<Node> dist = node.find("dist");
    const std::string fallback = is_float(type.dtype) ? "normal" : "randint";
    return {type, read_data(node, dist ? dist->text() : fallback, seed,
                            {"dtype", "shape", "data", "dist"})};
  }

  CaseOutput read_output(const Node& node) {
    node.allow_keys({"dtype", "shape", "data", "tolerance", "relTolerance", "allowNaN", "dist"});
    CaseOutput output{.absolute_tolerance = real_in(node, "tolerance"),
                      .relative_tolerance = real_in(node, "relTolerance")};
    if (const std::optional<Node> dtype = node.find("dtype")) {
      output.dtype = dtype->dtype();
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
  Unreadable unreadable_;
  std::size_t listed_values_ = 0;
};

}  // namespace

CaseFile parse_cases(std::string_view text, std::string_view file, Unreadable unreadable,
                     const ReadCaseData& read_data) {
  Json json = parse_json(text, file, ErrorCode::invalid_file);
  const Node root(json, file);
  if (!root.find("cases") && !root.find("refusals")) {
    root.refuse("the key \"cases\" is missing");
  }
  if (unreadable == Unreadable::refuse) {
    root.allow_keys({"cases", "refusals", "tunableSpace", "fixtureArrays", "$schema"});
  }
  package::expand_each(json, file);
  inline_tensor_files(json, file, read_data);
  CaseFile result;
  CaseReader reader(root, unreadable);
  for (const std::string key : {"cases", "refusals"}) {
    if (const std::optional<Node> list = root.find(key)) {
      std::size_t index = 0;
      for (const Json& item : list->json()) {
        const Node node(item, file, fmt::format("{}[{}]", key, index++));
        result.cases.push_back(reader.read(node, key == "refusals"));
      }
    }
  }
  for (const Node& choices : root.members_of("tunableSpace")) {
    std::ranges::transform(choices.items(), std::back_inserter(result.tunable_space[choices.key()]),
                           &Node::value);
  }
  return result;
}

CaseFile cases_of(const package::Package& package, package::CaseFile kind) {
  const std::optional<std::string> text = package.cases(kind);
  return text ? parse_cases(*text, fmt::format("{}: {}", package.id(), file_name(kind)),
                            package.is_packed() ? Unreadable::skip : Unreadable::refuse,
                            case_data_of(package))
              : CaseFile{};
}

}  // namespace wgk::testing
