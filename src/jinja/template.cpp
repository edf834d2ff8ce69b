#include "jinja/template.hpp"

#include "jinja/interpreter.hpp"
#include "jinja/lexer.hpp"

namespace wgk::jinja {

struct Template::Parsed {
  Source source;
  Program program;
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
  Interpreter interpreter(parsed_->program, scope, limits::template_steps, shared);
  try {
    return interpreter.render(parsed_->program.root);
  } catch (const Raised&) {
    throw;
  } catch (const Error& error) {
    fail(error.code(), "{}: {}", source().locate(interpreter.offset()), error.what());
  }
}

const Source& Template::source() const noexcept { return parsed_->source; }

OutsideNames Template::outside_names() const { return jinja::outside_names(parsed_->program.root); }

}  // namespace wgk::jinja
