// Every template under kernels/ opens with a comment that lists the values it reads and does not
// set. A misspelt name renders as nothing, so it would otherwise go unseen.
#include <filesystem>
#include <fstream>
#include <regex>
#include <set>
#include <sstream>

#include "jinja/syntax.hpp"
#include "plan/fixture.hpp"

namespace wgk::plan::test {
namespace {

using Names = std::set<std::string>;
using NodeKind = jinja::Node::Kind;

// Type variables and DISPATCH_FOLD_WIDTH begin with a capital.
bool is_built_in(const std::string& name) {
  static const Names names{"shapes",        "ranks",  "present", "tensorDtypes", "dtypes",
                           "logicalDtypes", "attrs",  "args",    "tunables",     "repeat",
                           "derive",        "device", "env",     "loop",         "varargs",
                           "kwargs",        "true",   "false",   "none"};
  return names.contains(name) || (name[0] >= 'A' && name[0] <= 'Z');
}

void collect(const jinja::Node& node, Names& bound, Names& reads);

void bind(const jinja::Node& target, Names& bound, Names& reads) {
  if (target.kind == NodeKind::tuple) {
    for (const jinja::Node& part : target.children) {
      bind(part, bound, reads);
    }
  } else if (target.kind == NodeKind::member) {
    collect(target, bound, reads);
  } else {
    bound.emplace(target.name().text);
  }
}

void collect_children(const jinja::Node& node, std::size_t first, Names& bound, Names& reads) {
  for (std::size_t i = first; i < node.children.size(); ++i) {
    collect(node.children[i], bound, reads);
  }
}

void collect(const jinja::Node& node, Names& bound, Names& reads) {
  const auto& children = node.children;
  if (node.kind == NodeKind::variable) {
    if (const std::string name(node.name().text); !bound.contains(name) && !is_built_in(name)) {
      reads.insert(name);
    }
  } else if (node.kind == NodeKind::assignment || node.kind == NodeKind::assignment_block) {
    collect(children[1], bound, reads);
    bind(children[0], bound, reads);
  } else if (node.kind == NodeKind::loop) {
    collect(children[1], bound, reads);
    Names inside = bound;
    bind(children[0], inside, reads);
    collect_children(node, 2, inside, reads);
  } else if (node.kind == NodeKind::macro) {
    bound.emplace(node.name().text);
    Names inside = bound;
    for (std::size_t i = 1; i < children.size(); ++i) {
      bind(children[i], inside, reads);
    }
    collect_children(node, 0, inside, reads);
  } else {
    // What is called by name is a helper or a macro.
    const bool calls_name = node.kind == NodeKind::call && children[0].kind == NodeKind::variable;
    collect_children(node, calls_name ? 1 : 0, bound, reads);
  }
}

// An included file answers for itself.
Names names_read(const std::string& text) {
  static const std::regex include(R"(\{%-?\s*include\s[^%]*%\})");
  Names bound;
  Names reads;
  collect(jinja::parse_template(std::regex_replace(text, include, "")).root, bound, reads);
  return reads;
}

// The list goes on to the next line after a comma. An empty one is written "nothing".
std::optional<Names> names_listed(const std::string& text) {
  static const std::regex list(R"(\bReads: *((\w+,\s*)*\w*))");
  const std::string header = text.starts_with("{#") ? text.substr(0, text.find("#}")) : "";
  std::smatch match;
  if (!std::regex_search(header, match, list)) {
    return std::nullopt;
  }
  Names names;
  std::istringstream words(match.str(1));
  for (std::string word; std::getline(words >> std::ws, word, ',');) {
    names.insert(word);
  }
  names.erase("nothing");
  return names;
}

TEST_CASE("a template reads the names that it does not set") {
  CHECK(names_read("{{ max(a, shapes.x[b]) }}{{ c.d | join }}{{ T }}") == Names{"a", "b", "c"});
  CHECK(names_read("{% set a = b %}{{ a }}{% set c = c + 1 %}") == Names{"b", "c"});
  CHECK(names_read("{% for a, b in c if b %}{{ a }}{% endfor %}{{ a }}") == Names{"a", "c"});
  CHECK(names_read("{% macro m(a, b=c) %}{{ a + b + d }}{% endmacro %}") == Names{"c", "d"});
  CHECK(names_read("{% include 'a' %}{% call(b) m(c) %}{{ b }}{% endcall %}") == Names{"c"});
  CHECK(names_listed("{# Reads: a,\n b\n More. #}") == Names{"a", "b"});
  CHECK_FALSE(names_listed("{# Nothing. #}{# Reads: a #}").has_value());
}

TEST_CASE("every built-in template lists the names that it reads" *
          doctest::test_suite("catalog")) {
  int templates = 0;
  for (const auto& file :
       std::filesystem::recursive_directory_iterator(WGK_SOURCE_DIR "/kernels")) {
    if (file.path().extension() == ".jinja") {
      std::ostringstream text;
      text << std::ifstream(file.path()).rdbuf();
      const Names reads = names_read(text.str());
      const bool listed = names_listed(text.str()) == reads;
      CHECK_MESSAGE(listed, fmt::format("{} must open with a comment that holds \"Reads: {}\"",
                                        file.path().string(),
                                        fmt::join(reads.empty() ? Names{"nothing"} : reads, ", ")));
      ++templates;
    }
  }
  CHECK(templates > 0);
}

}  // namespace
}  // namespace wgk::plan::test
