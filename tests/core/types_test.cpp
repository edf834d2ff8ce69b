#include "core/elements.hpp"
#include "core/names.hpp"
#include "core/storage.hpp"
#include "support.hpp"

namespace wgk::test {
namespace {

TEST_CASE("every type's name reads back, and its size is that of its C++ type") {
  for (int i = 0; i < static_cast<int>(dtype_count); ++i) {
    const auto dtype = static_cast<DType>(i);
    CHECK(parse_dtype(to_string(dtype)) == dtype);
    CHECK(size_of(dtype) == visit_dtype(dtype, [](auto element) { return sizeof(element); }));
  }
  CHECK_FALSE(parse_dtype("float64"));
}

TEST_CASE("counting elements never overflows") {
  constexpr std::int64_t huge = std::int64_t{1} << 32;
  CHECK(element_count({}) == 1);
  CHECK(element_count({huge, 0}) == 0);
  CHECK(element_count({huge, 1 << 21}) == huge << 21);
  CHECK(failure(ErrorCode::limit_exceeded, [] { element_count({0, huge, huge}); }) ==
        doctest::Contains("2^53"));
  CHECK(failure(ErrorCode::invalid_argument, [] { element_count({0, -1}); }) ==
        doctest::Contains("[0, -1]"));
}

TEST_CASE("16-bit floats round once, to the nearest, ties to even") {
  CHECK(to_float16(1 + 0x1p-11).bits == 0x3C00);
  CHECK(to_float16(1 + 0x1p-11 + 0x1p-40).bits == 0x3C01);
  CHECK(to_float16(65520).bits == 0x7C00);
  CHECK(to_float(Float16{1}) == 0x1p-24F);
  CHECK(to_bfloat16(1 + 0x1p-8).bits == 0x3F80);
  CHECK(to_bfloat16(1 + 0x1p-8 + 0x1p-40).bits == 0x3F81);
  CHECK(to_bfloat16(1 + 0x3p-8).bits == 0x3F82);
  CHECK(to_bfloat16(1 + 0x3p-8 - 0x1p-40).bits == 0x3F81);
  CHECK(to_bfloat16(-1e300).bits == 0xFF80);
  CHECK(std::isnan(to_float(to_bfloat16(std::nan("")))));
}

TEST_CASE("integers saturate") {
  CHECK(from_double<std::int8_t>(-200) == -128);
  CHECK(from_double<std::uint32_t>(2.5) == 2);
  CHECK(from_double<std::int64_t>(0x1p63) == INT64_MAX);
  CHECK(from_double<std::int32_t>(std::nan("")) == 0);
}

TEST_CASE("an unknown name gets the nearest known one, or else the list") {
  const std::vector<std::string> known{"axis", "axes", "keepdims", "LayerNormalization"};
  const auto advice = [&](std::string_view name) {
    const std::string message = unknown_name("key", name, known);
    return message.substr(message.find(';') + 2);
  };
  CHECK(advice("axsi") == R"(did you mean "axis"?)");
  CHECK(advice("KEEP_DIMS") == R"(did you mean "keepdims"?)");
  CHECK(advice("LayerNorm") == R"(did you mean "LayerNormalization"?)");
  CHECK(advice("k") == "expected one of: axis, axes, keepdims, LayerNormalization");
  CHECK(unknown_name("key", "a\n", {}) == R"(unknown key "a\n"; there are none)");
  CHECK(unknown_name("key", std::string(1000000, 'z'), known).size() < 200);
}

}  // namespace
}  // namespace wgk::test
