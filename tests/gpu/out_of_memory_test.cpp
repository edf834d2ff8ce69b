#include <cstdlib>
#include <optional>

#include "toys.hpp"

namespace wgk::test {
namespace {

// A device on small_driver.cpp.
Device small_device() {
  const Device lavapipe = new_device({.adapter = "llvmpipe"});
  const TempFolder folder(
      Files{{"small.json", R"({"file_format_version": "1.0.1", "ICD": {"api_version": "1.3.0",
                               "library_path": ")" WGK_SMALL_DRIVER R"("}})"}});
  const char* chosen = std::getenv("VK_DRIVER_FILES");
  const auto before = chosen == nullptr ? std::nullopt : std::optional<std::string>(chosen);
  setenv("VK_DRIVER_FILES", (folder / "small.json").c_str(), 1);
  const Device gpu = new_device();
  before ? setenv("VK_DRIVER_FILES", before->c_str(), 1) : unsetenv("VK_DRIVER_FILES");
  return gpu;
}

}  // namespace

TEST_CASE("running out of memory is an error, and the device survives it") {
  const Device gpu = small_device();
  const Tensor pending = toy(gpu, "add")({.inputs = {{"x", upload_row(gpu, Floats{1})}}}).at("y");
  Tensor large = gpu.allocate(DType::float32, {1 << 27});
  check_throws(ErrorCode::out_of_memory, {"536870912 bytes"},
               [&] { (void)gpu.allocate(DType::float32, {1 << 27}); });
  CHECK(pending.read<float>() == Floats{2});
  check_still_works(gpu);

  // Memory that only the pool holds is not missed.
  large = {};
  CHECK(gpu.statistics().pooled_bytes >= 1 << 29);
  CHECK_NOTHROW(large = gpu.allocate(DType::float32, {1 << 27}));
}

}  // namespace wgk::test
