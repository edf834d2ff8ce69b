#include "jinja/template.hpp"

#include "jinja/interpreter.hpp"
#include "jinja/lexer.hpp"

namespace wgk::jinja {

struct Template::Parsed {
  Source source;
  Program program;
  std::unique_ptr<Renders> renders = std::make_unique<Renders>();
};

Template::Template(Source source) {
  try {
    Program program = parse_template(source.text);
    parsed_ = std::make_shared<Parsed>(Parsed{std::move(source), std::move(program)});
  } catch (const SyntaxError& error) {
    fail(error.code(), "{}: {}", source.locate(error.offset()), error.what());
  }
}

std::string Template::render(const Scope& scope, Budget* shared) const {
  if (std::optional<std::string> text = parsed_->renders->find(scope, shared)) {
    return std::move(*text);
  }
  Interpreter interpreter(parsed_->program, scope, limits::template_steps, shared);
  try {
    std::string text = interpreter.render(parsed_->program.root);
    parsed_->renders->add(interpreter.take_reads(), text, interpreter.steps());
    return text;
  } catch (const Raised&) {
    throw;
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", source().locate(interpreter.offset()), error.what());
  }
}

const Source& Template::source() const noexcept { return parsed_->source; }

bool Template::mentions(Name name) const noexcept {
  return parsed_->program.symbols.find(name) != nullptr;
}

OutsideNames Template::outside_names() const { return jinja::outside_names(parsed_->program.root); }

}  // namespace wgk::jinja
