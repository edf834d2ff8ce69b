#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "core/json.hpp"
#include "wgk/types.hpp"
#include "wgk/value.hpp"

namespace wgk::jinja {
class Expression;
}

// A manifest after every load-time check. Lists keep the file's order.
namespace wgk::package {

/// A JSON value that is evaluated: a string is an expression, and lists and objects are evaluated
/// member by member.
struct Formula {
  enum class Kind { literal, expression, list, record };

  Kind kind = Kind::literal;
  std::string path;  ///< "variants[2].when[0]"
  std::string text;  ///< The expression's source, or a literal as JSON.
  Value literal;
  std::shared_ptr<const jinja::Expression> expression;
  std::vector<Formula> members;   ///< Of a list or record.
  std::vector<std::string> keys;  ///< Of a record, one a member.
  /// The derives that it reads, bare or as `derive.name`, members included.
  std::vector<std::string> reads;
};

struct Derive {
  std::string name;
  Formula value;
};

struct Port {
  enum class Narrowing { none, checked, saturating };

  std::string name;
  std::optional<DType> dtype;  ///< Set unless the port has a type variable.
  std::string type_variable;
  bool optional = false;
  std::optional<Formula> shape;  ///< Outputs only.
  std::optional<DType> storage;  ///< int32 or uint32 where int64 is projected.
  Narrowing narrowing = Narrowing::none;
  bool packed = false;
  std::string onnx;
  std::string description;
};

struct Argument {
  enum class Kind { u32, i32, f32, boolean, string };

  std::string name;
  Kind kind = Kind::u32;
  bool required = true;
  std::vector<std::string> one_of;
  std::string onnx;
  std::string description;
};

/// An attribute with its constraints.
struct Attribute {
  std::string name;
  std::optional<Value> default_value;
  bool required = false;
  std::vector<Value> allowed;  ///< Empty allows any value.
  std::string description;
};

struct TypeVariable {
  std::string name;
  std::vector<DType> allowed;
};

struct Tunable {
  std::string name;
  Value default_value;
  std::string description;
};

struct Requirements {
  std::vector<std::string> features;
  std::vector<std::pair<std::string, std::uint64_t>> limits;  ///< Minimums, by WebGPU name.
  std::uint32_t subgroup_min_size = 0;                        ///< 0 asks for nothing.
  std::vector<Value::Record> subgroup_matrix_configs;
};

struct Intermediate {
  std::string id;
  DType dtype = DType::float32;
  Formula shape;  ///< Gives a number or a list.
  bool zero_init = false;
};

/// A member of a uniform struct. Its value is `value`, else `args.<name>`, else `default_value`.
struct Field {
  enum class Type { u32, i32, f32 };

  std::string name;
  Type type = Type::u32;
  std::optional<Formula> value;
  std::optional<Value> default_value;
  std::string path;
};

/// A pass's binding, with its handle looked up and its defaults filled in.
struct Binding {
  enum class Source { port, intermediate, fields };
  enum class Buffer { read_only_storage, storage, uniform };

  std::string name;  ///< The WGSL variable.
  Source source = Source::port;
  std::string target;  ///< The port's name or the intermediate's id.
  Buffer buffer = Buffer::read_only_storage;
  /// A WGSL type, or `$name` for a derive or type variable. Empty: the target's own element type.
  std::string element_type;
  /// A fixed length, or the derive that gives it (without the `$`). Neither: runtime-sized.
  std::uint64_t length = 0;
  std::string length_derive;
  std::string struct_name = "Params";
  std::vector<Field> fields;
  std::string path;
};

struct Dispatch {
  enum class Form { xyz, workgroups, threads };

  Form form = Form::xyz;
  /// x, y and z with their defaults; or workgroups; or threads and workgroupSize.
  std::vector<Formula> values;
};

struct Pass {
  std::string id;
  std::string name;    ///< The id, or else the shader, where the manifest gives none.
  std::string shader;  ///< For `Package::shader`.
  std::vector<Derive> derives;
  std::vector<Binding> bindings;
  Dispatch dispatch;
  bool submit_after = false;
  /// Input and output, as indices into `bindings`.
  std::vector<std::pair<std::size_t, std::size_t>> view_aliases;
  std::string path;
};

struct Step;

struct Repeat {
  std::string id;
  Formula count;
  std::string index = "i";
  std::vector<Step> steps;
  std::string path;
};

struct Step {
  std::variant<Pass, Repeat> content;
};

struct Variant {
  std::string id;
  std::string description;
  double priority = 0;
  std::vector<Formula> when;  ///< Its own; `Manifest::when` comes first.
  std::vector<Formula> demote_when;
  std::vector<std::size_t> superseded_by;  ///< Indices into `Manifest::variants`, all earlier.
  Requirements requirements;               ///< With the manifest's merged in.
  std::vector<Tunable> tunables;
  std::vector<Derive> derives;
  std::vector<Intermediate> intermediates;
  std::vector<Step> steps;
  std::vector<std::string> shaders;  ///< Those its passes use, sorted.
  /// The most that any one of its passes binds.
  std::size_t storage_buffers = 0;
  std::size_t uniform_buffers = 0;
  std::string path;
};

struct Manifest {
  std::string file;  ///< As messages name it.
  std::string domain;
  std::string name;
  std::string id;  ///< "ai.onnx.Softmax"
  std::optional<std::int64_t> since_version;
  std::string description;
  std::vector<Port> inputs;
  std::vector<Port> outputs;  ///< An in-place port is in both lists.
  std::vector<Argument> arguments;
  std::vector<Attribute> attributes;
  std::vector<TypeVariable> type_variables;
  std::vector<Tunable> tunables;
  std::vector<Derive> derives;
  std::vector<Formula> when;
  /// In the order of selection: highest priority first, ties in file order.
  std::vector<Variant> variants;
};

/// The member of `items` with that `name`, or null.
template <class T>
const T* find_named(const std::vector<T>& items, std::string_view name) {
  for (const T& item : items) {
    if (item.name == name) {
      return &item;
    }
  }
  return nullptr;
}

template <class T>
std::vector<std::string> names_of(const std::vector<T>& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const T& item : items) {
    names.push_back(item.name);
  }
  return names;
}

/// Whether the port may have this logical type.
bool accepts(const Manifest& manifest, const Port& port, DType dtype);

/// Reads the text of a manifest.json. Failures name `file` and the JSON path.
Manifest parse_manifest(std::string_view text, std::string_view file);

/// A `requires` object, which test cases have too. `where` begins each message.
Requirements parse_requirements(const Json& json, std::string_view where);

}  // namespace wgk::package
