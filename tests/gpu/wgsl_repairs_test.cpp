#include "gpu/backend.hpp"
#include "shaders.hpp"

namespace wgk::test {

TEST_CASE("a variable with no initialiser is zero at each turn of a loop") {
  const Device gpu = new_device();
  for (const std::string turn :
       {"var a: u32; a++; y[i] = a;", "var a: array<vec2<u32>, 2>; a[1].y++; y[i] = a[1].y;",
        "if i < 9 { var s: S; s.a += 1; y[i] = s.a; }",
        "for (var j: u32; j < 1; j++) { y[i]++; }"}) {
    CAPTURE(turn);
    for (const std::string& loop : {"for (var i: u32; i < 4; i++) {" + turn + "}",
                                    "var i = 0; while i < 4 {" + turn + "i++; }",
                                    "var i = 0; loop {" + turn + "i++; if i == 4 { break; } }"}) {
      CHECK(run_wgsl(gpu, "struct S { a: u32 }", loop) == Words{1, 1, 1, 1});
    }
  }
}

TEST_CASE("a zero vector fills all its components of a longer one") {
  const Device gpu = new_device();
  for (const std::string vector :
       {"vec4(vec3<u32>(), 1)", "vec4(vec3u(), 1)", "vec4(vec2(), 0, 1)", "vec4(Pair(), 0, 1)",
        "vec4(zeros, 1)", "vec4(vec3f(), 1)", "vec4(vec3<Flag>(), true)"}) {
    CAPTURE(vector);
    CHECK(run_wgsl(gpu, "alias Pair = vec2<u32>; alias Flag = bool; const zeros = vec3i();",
                   "let v = " + vector + "; y[t] = u32(v[t]);", 4, 4) == Words{0, 0, 0, 1});
  }
}

TEST_CASE("the sign of a constant zero is zero") {
  CHECK(run_wgsl(new_device(), "const signs = sign(vec3(-2.0, 0.0, 3.0));",
                 "y[0] = u32(sign(0.0f)); y[1] = u32(dot(signs + 1, vec3f(1, 10, 100)));"
                 "let least = i32(t) - 2147483647 - 1; y[2] = u32(2 + sign(least));"
                 "y[3] = u32(sign(-0.0) + sign(f32(x[2])));") == Words{0, 210, 1, 1});
}

TEST_CASE("a bitcast to halves is right, and one from halves is refused") {
  const Device gpu = new_device();
  if (!gpu.info().features.contains("shader-f16")) {
    return;
  }
  const std::string types =
      "enable f16; alias Four = Halves; alias Halves = vec4<Half>; alias Half = f16;";
  const std::string values =
      "let bits = vec2(0x40003C00u, 0x44004200u) * x[1]; let h = vec4(f16(x[1]));";
  for (const std::string cast :
       {"bitcast<vec4<f16>>(bits)", "bitcast<vec4h>(bitcast<vec2<i32>>(bits))",
        "bitcast<Four>(bitcast<vec2f>(bits))", "bitcast<vec4h>(vec2(0x40003C00u, 0x44004200u))",
        "vec4(bitcast<vec2<Half>>(bits.x), bitcast<vec2h>(bitcast<f32>(bits.y)))"}) {
    CAPTURE(cast);
    CHECK(run_wgsl(gpu, types, fmt::format("{} y[t] = u32({}[t]);", values, cast), 4, 4) ==
          Words{1, 2, 3, 4});
  }
  for (const std::string cast :
       {"bitcast<u32>(h.xy)", "bitcast<i32>(h.xy)", "bitcast<f32>(h.xy)", "bitcast<vec2<u32>>(h).x",
        "bitcast<vec2i>(h).x", "bitcast<vec2f>(h).x", "bitcast<vec4h>(h).x"}) {
    CAPTURE(cast);
    check_throws(ErrorCode::shader, {"cannot bitcast from a vector of f16"},
                 [&] { run_wgsl(gpu, types, fmt::format("{} y[0] = u32({});", values, cast)); });
  }
}

TEST_CASE("a bitcast keeps every half that is a number") {
  const Device gpu = new_device({.adapter = "llvmpipe"});
  if (gpu.info().features.contains("shader-f16")) {
    CHECK(run_wgsl(gpu, "enable f16;",
                   "for (var half = 0u; half <= 0x7C00; half += x[1]) {"
                   "  let bits = half * 0x10001 + 0x8000;"
                   "  y[u32(pack2x16float(vec2f(bitcast<vec2h>(bits))) != bits)]++; }",
                   2) == Words{0x7C01, 0});
  }
}

TEST_CASE("comments and words end where WGSL ends them") {
  const Device gpu = new_device();
  for (const std::string end : {"\v", "\f", "\xC2\x85", "\xE2\x80\xA8", "\xE2\x80\xA9"}) {
    CHECK(run_wgsl(gpu, "",
                   "for (var i = 0; i < 4; i++) { // " + end +
                       "var\xE2\x80\x8E\xC3\xA9: u32; \xC3\xA9++; y[i] = \xC3\xA9; }") ==
          Words{1, 1, 1, 1});
  }
}

TEST_CASE("a malformed shader is left for the compiler to report") {
  const std::string shader =
      "enable f16, subgroups; alias H = vec2<f16>; var<private> g: u32; "
      "fn f(p: ptr<function, u32>) -> bool { return sign(*p) == 0 || g > 1; } "
      "@workgroup_size(1, 2) fn main() { loop { var a: u32; let p = (&a); y += u32(f(p)); "
      "switch a { case 1: { return; } default: { _ = bitcast<H>(vec2u().x); } } } } // end";
  for (std::size_t cut = 0; cut < shader.size() - 6; ++cut) {
    for (const std::size_t length : {1, 7, 400}) {
      const std::string damaged =
          std::string(shader).erase(cut, std::min(length, shader.size() - 6 - cut));
      CAPTURE(damaged);
      CHECK(gpu::backend::adapt_wgsl("main.wgsl", damaged, {.backend = "metal"}).find("// end") !=
            std::string::npos);
    }
  }
}

}  // namespace wgk::test
