#include "package/cases.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "package/limits.hpp"
#include "package/placeholders.hpp"

namespace wgk::package {
namespace {

constexpr auto case_lists = {"cases", "refusals"};

// Case lists may be longer than `Node::items` allows.
const Json::array_t& list_of(const Node& list) {
  if (!list.is_list()) {
    list.refuse("expected a list");
  }
  return list.json().get_ref<const Json::array_t&>();
}

void add_combinations(const Node& entry, Filler& filler, Json::array_t& cases) {
  std::vector<std::pair<std::string, std::vector<Node>>> choices;
  std::size_t count = 1;
  for (const Node& list : entry.at("each").members()) {
    count *= choices.emplace_back(list.key(), list.nonempty_items()).second.size();
    list.limit("cases", cases.size() + count, limits::cases);
  }
  Json pattern = entry.json();
  pattern.erase("each");
  const Node pattern_node(pattern, entry.file(), entry.path());
  for (std::size_t combination = 0; combination < count; ++combination) {
    Placeholders values;
    std::size_t stride = count;
    for (const auto& [name, options] : choices) {
      stride /= options.size();
      const Node& option = options[combination / stride % options.size()];
      values[name] = &option.json();
      if (option.is_object()) {
        add_placeholders(option, values);
      }
    }
    cases.push_back(filler.fill(pattern_node, values));
  }
}

const Json::object_t& members_of(const Json& entry, const char* key) {
  static const Json::object_t none;
  const auto found = entry.find(key);
  return found != entry.end() && found->is_object() ? found->get_ref<const Json::object_t&>()
                                                    : none;
}

// A dtype that does not exist keeps its case, which then fails and says so.
bool fits(const Json& tensor, const Port* port, const Manifest& manifest) {
  if (port == nullptr) {
    return false;
  }
  const auto name = tensor.find("dtype");
  const std::optional<DType> dtype = name != tensor.end() && name->is_string()
                                         ? parse_dtype(name->get_ref<const std::string&>())
                                         : std::nullopt;
  return !dtype || dtype == port->storage || accepts(manifest, *port, *dtype);
}

bool applies(const Json& entry, const Manifest& manifest) {
  const auto has_ports = [&](const char* key, const std::vector<Port>& ports) {
    return std::ranges::all_of(members_of(entry, key), [&](const auto& member) {
      return member.first == "$comment" ||
             fits(member.second, find_named(ports, member.first), manifest);
    });
  };
  const auto has_names = [&](const char* key, const auto& declared) {
    return std::ranges::all_of(members_of(entry, key), [&](const auto& member) {
      return member.first == "$comment" || find_named(declared, member.first) != nullptr;
    });
  };
  return has_ports("inputs", manifest.inputs) && has_ports("outputs", manifest.outputs) &&
         has_names("attrs", manifest.attributes) && has_names("args", manifest.arguments);
}

}  // namespace

void expand_each(Json& case_file, std::string_view file) {
  Filler filler;
  for (const char* key : case_lists) {
    const std::optional<Node> list = Node(case_file, file).find(key);
    if (!list) {
      continue;
    }
    Json::array_t cases;
    std::size_t index = 0;
    for (const Json& entry : list_of(*list)) {
      const std::string name = Node(entry, file, fmt::format("{}[{}]", key, index)).text_of("name");
      const Node node(entry, file,
                      fmt::format("{}[{:.200}]", key, name.empty() ? std::to_string(index) : name));
      if (node.find("each")) {
        add_combinations(node, filler, cases);
      } else {
        cases.push_back(entry);
      }
      list->limit("cases", cases.size(), limits::cases);
      ++index;
    }
    case_file[key] = std::move(cases);
  }
}

void drop_inapplicable_cases(Json& case_file, const Manifest& manifest) {
  const auto cases = case_file.find("cases");
  if (cases != case_file.end() && cases->is_array()) {
    std::erase_if(cases->get_ref<Json::array_t&>(),
                  [&](const Json& entry) { return !applies(entry, manifest); });
  }
}

void join_cases(Json& case_file, const Json& more, std::string_view file) {
  const Node root(more, file);
  root.allow_keys({"cases", "refusals", "tunableSpace", "fixtureArrays"});
  for (const Node& fixture : root.members_of("fixtureArrays")) {
    Json& known = case_file["fixtureArrays"][fixture.key()];
    if (!known.is_null() && known != fixture.json()) {
      fixture.refuse("an earlier case file gives this name other values");
    }
    known = fixture.json();
    root.limit("fixture arrays", case_file["fixtureArrays"].size(), limits::members);
  }
  for (const Node& tunable : root.members_of("tunableSpace")) {
    case_file["tunableSpace"][tunable.key()] = tunable.json();
    root.limit("tunables", case_file["tunableSpace"].size(), limits::members);
  }
  for (const char* key : case_lists) {
    if (const std::optional<Node> list = root.find(key)) {
      Json& joined = case_file.emplace(key, Json::array()).first.value();
      std::ranges::copy(list_of(*list), std::back_inserter(joined));
    }
  }
}

}  // namespace wgk::package
