#include "gpu/backend.hpp"
#include "shaders.hpp"

namespace wgk::test {
namespace {

constexpr std::string_view helpers = R"(
struct S { a: u32 }
alias Pointer = ptr<function, u32>;
var<private> g: u32;
var<private> pair: array<u32, 2>;
var<workgroup> counter: atomic<u32>;
fn bump(p: Pointer) -> u32 { (*p)++; return 1; }
fn bump_private(p: ptr<private, u32>) { *p += 1; }
fn bump_through(p: Pointer) -> u32 { return bump(p); }
fn unused() -> bool { return g == 0 && set_g() == 1; }
fn peek(p: Pointer) -> u32 { return *p; }
fn set_g() -> u32 { g = 7; return 1; }
fn set_g_through() -> u32 { let p = &g; bump_private(p); return 1; }
fn pure(seed: u32) -> u32 { var g = seed; g <<= 1; bump(&g); return g; })";

constexpr std::string_view locals = "var a: array<u32, 2>; var s: S; var n: u32;";

void check_refused(std::string_view cause, std::initializer_list<std::string> bodies) {
  const Device gpu = new_device();
  for (const std::string& body : bodies) {
    CAPTURE(body);
    check_throws(ErrorCode::unsupported, {"main.wgsl.jinja, line ", cause},
                 [&] { run_wgsl(gpu, helpers, std::string(locals) + body); });
  }
  check_still_works(gpu);
}

Words run_with_helpers(const std::string& body) {
  return run_wgsl(new_device(), helpers, std::string(locals) + body);
}

// `pattern` for each number under `count`, which stands in place of #.
std::string numbered(std::string_view pattern, int count) {
  std::string text;
  for (int number = 0; number < count; ++number) {
    for (const char c : pattern) {
      text += c == '#'   ? std::to_string(number)
              : c == '$' ? std::to_string(number + 1)
                         : std::string{c};
    }
  }
  return text;
}

}  // namespace

TEST_CASE("a pointer to part of a variable is refused as an argument, by any route") {
  check_refused(
      "is given a pointer to part of a variable",
      {"bump(&a[1]);", "bump(&s.a);", "y[0] = 1 + bump((&(a[x[1]])));", "bump_private(&pair[0]);",
       "let p = &a[1]; bump(p);", "let p: Pointer = &s.a; let q = (p); { bump(&*q); }",
       "let p = &a; bump(&p[1]);", "let p = &a[1]; for (var p = 0; p < 1; p++) {} bump(p);"});
  check_throws(ErrorCode::unsupported, {"line 1: f() is given"}, [] {
    run_wgsl(
        new_device(),
        "fn f(p: ptr<function, u32>) {} fn idle(p: ptr<function, array<u32, 2>>) { f(&(*p)[0]); }",
        "");
  });
  CHECK(run_with_helpers("{ let p = &a[1]; *p = 2; y[0] = pure(*p); y[1] = pure(a[1] & s.a); }"
                         "let p = &n; bump(p); bump(&(*p)); y[2] = n;"
                         "let q = &a[1]; { let q = 3u; y[3] = pure(q); }") == Words{5, 1, 2, 7});
}

TEST_CASE("a side effect that && or || should skip is refused") {
  check_refused("has side effects after && or ||",
                {"if x[0] == 1 && set_g() == 1 {}", "let b = x[0] == 0 || (1 == set_g_through());",
                 "while n > 0 && bump_through(&n) == 1 {}",
                 "y[0] = u32(n > 0 && atomicAdd(&counter, 1) == 0);"});
  CHECK(run_with_helpers("y[0] = u32(set_g() == 1 && pure(1) == 3 && peek(&n) == 0);"
                         "y[1] = u32(n > 0 || atomicLoad(&counter) == 0) + set_g();"
                         "if n == 0 || g == 0 { bump(&n); } y[2] = n;") == Words{1, 2, 1, 0});
}

TEST_CASE("a compound assignment whose right side writes its variable is refused") {
  check_refused("writes the variable of its compound assignment",
                {"g += set_g();", "g <<= 1 + set_g_through();", "let p = &n; *p |= bump(&n);"});
  CHECK(run_with_helpers("g = 1; g = g + set_g(); y[0] = g; n += set_g(); y[1] += bump(&n);"
                         "n += peek(&n); y[2] = n; g = set_g(); y[3] = g;") == Words{2, 1, 4, 1});
}

TEST_CASE("a continuing block is refused after a value that is never computed") {
  const std::string rest = "let v = x[1]; continuing { n += v; } } y[0] = n;";
  check_refused("follows an unreachable `let`",
                {"loop { break;" + rest, "loop { { return; }" + rest});
  CHECK(run_with_helpers("loop { if n == 3 { break; }" + rest) == Words{3, 0, 0, 0});
}

TEST_CASE("lavapipe runs the deepest nesting that is allowed, and deeper is refused") {
  struct Shape {
    std::string open, level, close_level, close, function;
    int most;
  };
  const std::vector<Shape> shapes{
      {"", "if t == # { y[t] = x[$]; } else ", "", "{}", "", 76},
      {"", "if t >= # { y[t] += x[1];", "}", "", "", 76},
      {"", "if t == # { y[t] = x[$]; return; }", "", "", "", 76},
      {"switch t {", "case #: { y[t] = x[$]; return; }", "", "default: {} }", "", 74},
      {"for (var i = 0u; i < x[1]; i++) {", "if t == # { y[t] = x[$]; continue; }", "", "}", "",
       75},
      {"step0(t);", "", "", "",
       "fn step#(t: u32) { if t == # { y[t] = x[$]; } else { step$(t); } }", 76}};
  const Device gpu = new_device({.adapter = "llvmpipe"});
  for (const Shape& shape : shapes) {
    CAPTURE(shape.level + shape.function);
    const auto run = [&](int levels) {
      return run_wgsl(
          gpu, numbered(shape.function, levels) + fmt::format("fn step{}(t: u32) {{}}", levels),
          shape.open + numbered(shape.level, levels) + repeat(shape.close_level, levels) +
              shape.close,
          levels + 1, levels);
    };
    Words expected(shape.most + 1);
    std::iota(expected.begin(), expected.end() - 1, 1);
    CHECK(run(shape.most) == expected);
    check_throws(ErrorCode::limit_exceeded, {"nest over 76 deep"}, [&] { run(shape.most + 1); });
  }
  CHECK(run_wgsl(gpu, "",
                 "loop {" + numbered("if t == # { y[t] = x[1]; break; }", 200) + "break; }", 200,
                 200) == Words(200, 1));
}

TEST_CASE("a GPU's driver may nest deeper") {
  const std::string shader = "fn main() { if a {}" + repeat(" else if a {}", 1000) + "}";
  CHECK(gpu::backend::adapt_wgsl("", shader, {.vendor = "nvidia", .backend = "vulkan"}) == shader);
}

TEST_CASE("what would overflow the compiler's stack is refused") {
  const Device gpu = new_device();
  const auto constants = [](int count) {
    return numbered("const c# = c$;", count) + fmt::format("const c{} = 1u;", count);
  };
  CHECK(run_wgsl(gpu, constants(4000), "y[0] = c0;", 1) == Words{1});
  check_throws(ErrorCode::limit_exceeded, {"over 4096 declarations"},
               [&] { run_wgsl(gpu, constants(30000), "y[0] = c0;"); });
  for (const std::string& value :
       {"vec2(t)" + repeat(".yx", 30000) + ".x", "t" + repeat(" >> t", 30000),
        repeat("(", 10) + "t" + repeat(repeat(" | t", 3000) + ")", 10)}) {
    check_throws(ErrorCode::limit_exceeded, {"over 4096 operators"},
                 [&] { run_wgsl(gpu, "", "y[0] = " + value + ";"); });
  }
}

TEST_CASE("NVIDIA refuses bool in an array in workgroup memory, and nowhere else") {
  const DeviceInfo nvidia{.vendor = "nvidia", .backend = "vulkan"};
  const auto adapt = [&](const std::string& variable) {
    gpu::backend::adapt_wgsl(
        "main", "alias Flag = bool; struct S { a: array<u32, 2>, b: Flag }\n" + variable, nvidia);
  };
  for (const char* type : {"array<bool, 4>", "array<Flag, 4>", "array<array<S, 2>, 2>"}) {
    check_throws(ErrorCode::unsupported, {"line 2", "Use u32"},
                 [&] { adapt(std::string("var<workgroup> flags: ") + type + ";"); });
  }
  CHECK_NOTHROW(adapt("var<workgroup> one: S; var<private> own: array<bool, 4>;"));
}

}  // namespace wgk::test
