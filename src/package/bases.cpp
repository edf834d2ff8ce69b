#include "package/bases.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "package/limits.hpp"

namespace wgk::package {

void merge_patch(Json& target, const Node& patch) {
  if (!patch.is_object()) {
    target = patch.json();
    return;
  }
  if (!target.is_object()) {
    target = Json::object();
  }
  if (const std::optional<Node> comment = patch.find("$comment")) {
    target["$comment"] = comment->text();
  }
  for (const Node& member : patch.members()) {
    if (member.json().is_null()) {
      target.erase(member.key());
    } else {
      merge_patch(target[member.key()], member);
    }
    patch.limit("members", target.size(), limits::members);
  }
}

Json Bases::resolve(const Node& node, const std::string& path, std::size_t depth) {
  node.limit("levels of nesting and $base", depth, limits::base_depth);
  bytes_made_ += sizeof(Json) + node.path().size() + (node.is_string() ? node.text().size() : 0);
  node.limit("bytes with every $base resolved", bytes_made_, limits::manifest_bytes);
  if (node.is_list()) {
    Json items = Json::array();
    for (const Node& item : node.items()) {
      items.push_back(resolve(item, path, depth + 1));
    }
    return items;
  }
  if (!node.is_object()) {
    return node.json();
  }
  const std::size_t bytes_before = bytes_made_;
  Json own = Json::object();
  // Growing an ordered object copies all that its members hold.
  own.get_ref<Json::object_t&>().reserve(node.json().size());
  if (const std::optional<Node> comment = node.find("$comment")) {
    own["$comment"] = resolve(*comment, path, depth + 1);
  }
  for (const Node& member : node.members()) {
    if (member.key() != "$base") {
      own[member.key()] = resolve(member, path, depth + 1);
    }
  }
  const std::optional<Node> reference = node.find("$base");
  if (!reference) {
    return own;
  }
  // Merging makes the object's own members a second time.
  bytes_made_ += bytes_made_ - bytes_before;
  Json merged = follow(*reference, path, depth + 1);
  merge_patch(merged, Node(own, node.file(), node.path()));
  return merged;
}

Json Bases::follow(const Node& reference, const std::string& path, std::size_t depth) {
  const std::string& text = reference.short_text();
  const std::size_t mark = text.find("#/");
  if (mark == std::string::npos) {
    reference.refuse("expected FILE#/KEY, or #/KEY for this file");
  }
  const std::string file =
      mark == 0 ? path
                : resolve_path(path.substr(0, path.rfind('/')), text.substr(0, mark),
                               fmt::format("{}: {}", reference.file(), reference.path()));
  const auto& [shown, json] = document(file, reference);
  const Node base = Node(*json, shown).at(text.substr(mark + 2));
  if (!base.is_object()) {
    reference.refuse(fmt::format("{} is not an object", text));
  }
  return resolve(base, file, depth);
}

const Bases::Document& Bases::document(const std::string& path, const Node& reference) {
  Document& known = documents_[path];
  if (!known.json) {
    const std::string text = tree_->read(path, limits::manifest_bytes);
    reference.limit("bytes in base files", bytes_read_ += text.size(), limits::manifest_bytes);
    known.shown = tree_->show(path);
    known.json =
        std::make_shared<const Json>(parse_json(text, known.shown, ErrorCode::invalid_package));
  }
  return known;
}

}  // namespace wgk::package
