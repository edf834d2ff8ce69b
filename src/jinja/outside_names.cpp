#include "jinja/outside_names.hpp"

#include <map>
#include <utility>

#include "jinja/syntax.hpp"

namespace wgk::jinja {
namespace {

bool allows_undefined(const Node& node) {
  if (node.kind == Node::Kind::test) {
    return node.name().text == "defined" || node.name().text == "undefined";
  }
  return node.kind == Node::Kind::filter && node.name().text == "default";
}

bool may_skip_children(const Node& node) {
  const bool is_lazy = node.op == Operator::logical_and || node.op == Operator::logical_or;
  return node.kind == Node::Kind::branch || node.kind == Node::Kind::conditional ||
         node.kind == Node::Kind::loop || node.kind == Node::Kind::macro ||
         (node.kind == Node::Kind::binary && is_lazy);
}

class Collector {
 public:
  OutsideNames collect(const Node& root) && {
    visit(root, false);
    std::erase_if(names_.reads, [&](const OutsideNames::Read& read) {
      return names_.bound.contains(read.name) || find_global(read.name) != nullptr ||
             guarded_.contains({read.name, read.member});
    });
    return std::move(names_);
  }

 private:
  using Key = std::pair<std::string, std::string>;

  void read(const Node& variable, std::string_view member, bool is_guarded) {
    const Key key(variable.name().text, member);
    if (is_guarded) {
      guarded_.insert(key);
      return;
    }
    const auto [place, is_new] = places_.emplace(key, names_.reads.size());
    if (is_new) {
      names_.reads.push_back({key.first, key.second, variable.offset});
    }
    names_.reads[place->second].is_always_read |= conditions_ == 0;
  }

  void bind(const Node& target) {
    if (target.kind == Node::Kind::variable) {
      names_.bound.emplace(target.name().text);
    } else if (target.kind == Node::Kind::tuple) {
      for (const Node& item : target.children) {
        bind(item);
      }
    }
  }

  void visit(const Node& node, bool is_guarded) {
    if (node.kind == Node::Kind::variable) {
      read(node, "", is_guarded);
    } else if (node.kind == Node::Kind::macro || node.kind == Node::Kind::parameter) {
      names_.bound.emplace(node.name().text);
    } else if (node.kind == Node::Kind::loop || node.kind == Node::Kind::assignment ||
               node.kind == Node::Kind::assignment_block) {
      bind(node.children[0]);
    }
    const int conditions = may_skip_children(node) ? 1 : 0;
    conditions_ += conditions;
    for (const Node& child : node.children) {
      const bool is_operand = &child == &node.children.front();
      const bool guards = is_operand && (is_guarded || allows_undefined(node));
      const bool is_method = is_operand && node.kind == Node::Kind::call;
      visit(child, guards);
      if (child.kind == Node::Kind::member && child.children[0].kind == Node::Kind::variable &&
          !is_method) {
        read(child.children[0], child.name().text, guards);
      }
    }
    conditions_ -= conditions;
  }

  OutsideNames names_{.bound = {"loop", "caller", "varargs", "kwargs"}};
  std::map<Key, std::size_t> places_;
  std::set<Key> guarded_;
  int conditions_ = 0;  ///< Those that enclose the node being visited.
};

}  // namespace

OutsideNames outside_names(const Node& root) { return Collector().collect(root); }

}  // namespace wgk::jinja
