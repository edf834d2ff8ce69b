#include "jinja/template.hpp"

#include "fuzz/scope.hpp"
#include "fuzz/target.hpp"
#include "plan/extensions.hpp"

void wgk::fuzz::consume(std::string_view input) {
  // Each included file holds its own name, so the input decides its text too.
  const jinja::Loader load = [](std::string_view path, std::string_view /*includer*/) {
    return jinja::SourceFile{std::string(path), std::string(path)};
  };
  const jinja::Template shader(jinja::splice_includes({"main", std::string(input)}, load));
  std::string wgsl = shader.render(scope());
  plan::enable_extensions(wgsl);
}
