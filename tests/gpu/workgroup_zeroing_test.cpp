#include "gpu/wgpu_native/workgroup_zeroing.hpp"

#include "api/internal.hpp"
#include "gpu/backend.hpp"
#include "toys.hpp"

namespace wgk::test {

TEST_CASE("workgroup memory starts as zeros, as WGSL requires") {
  const Device gpu = new_device();
  const Kernel leftovers = toy(gpu, "leftovers");
  const Tensor x = gpu.allocate(DType::uint32, {4096});
  for (const std::string index : {"absent", "parameter", "member"}) {
    CAPTURE(index);
    const Tensor y = leftovers({.inputs = {{"x", x}}, .attributes = {{"index", index}}}).at("y");
    CHECK(y.read<std::uint32_t>() == Words(4096, 1));
  }
}

TEST_CASE("built-in shaders do not pay for zeroing") {
  const Device gpu = new_device();
  const Tensor x = gpu.allocate(DType::float32, {1, 4096});
  for (const auto& [name, arguments] : {std::pair{"Softmax", Values{}}, {"TopK", {{"k", 50}}}}) {
    const PreparedCall call =
        gpu.load(name).prepare({.inputs = {{"x", x}}, .arguments = arguments});
    const std::string& wgsl = api::plan_of(call).passes.at(0).wgsl;
    CHECK(wgsl.find("var<workgroup>") != std::string::npos);
    CHECK(gpu::backend::adapt_wgsl(name, wgsl, {.backend = "vulkan"}).find("wgk_zero") ==
          std::string::npos);
  }
}

TEST_CASE("zeroing keeps a malformed shader's text, and refuses a cyclic type") {
  const std::string shader =
      "alias A = array<S, 2>; struct S { a: atomic<u32>, b: f32 } var<workgroup> v: A; "
      "@compute @workgroup_size(2) fn main(@builtin(workgroup_id) g: vec3u) { }";
  for (std::size_t cut = 0; cut < shader.size(); ++cut) {
    for (const std::size_t length : {1, 7, 200}) {
      const std::string damaged = std::string(shader).erase(cut, length);
      const std::string head = damaged.substr(0, damaged.find("main"));
      CHECK(gpu::with_workgroup_zeroing(damaged).starts_with(head));
    }
  }
  check_throws(ErrorCode::limit_exceeded, {"cyclic"}, [] {
    gpu::with_workgroup_zeroing(
        "struct S { s: S } var<workgroup> v: S; @workgroup_size(1) fn main() {}");
  });
}

}  // namespace wgk::test
