#include <fmt/format.h>

#include "core/elements.hpp"
#include "io/tensor_file.hpp"
#include "support.hpp"

namespace wgk::io {
namespace {

using namespace std::string_literals;
using doctest::Contains;
using test::failure;

std::string length_field(std::uint64_t length) {
  return {reinterpret_cast<const char*>(&length), sizeof length};
}

std::string file_of(const std::string& header, const std::string& data = "") {
  return length_field(header.size()) + header + data;
}

std::string one_tensor(std::string_view dtype, std::string_view shape, std::string_view offsets,
                       const std::string& data = "") {
  return file_of(fmt::format(R"({{"t": {{"dtype": "{}", "shape": {}, "data_offsets": {}}}}})",
                             dtype, shape, offsets),
                 data);
}

std::string model() {
  return file_of(R"({"__metadata__": {"format": "pt"},
    "layer.weight": {"dtype": "BF16", "shape": [1, 2], "data_offsets": [4, 8]},
    "layer.bias": {"dtype": "F32", "shape": [], "data_offsets": [0, 4]},
    "layer.none": {"dtype": "I64", "shape": [0, 3], "data_offsets": [8, 8]},
    "layer.fp8": {"dtype": "F8_E4M3", "shape": [1], "data_offsets": [8, 9]}}   )",
                 "\x00\x00\x20\x40\x80\x3F\x40\xC0\x01"s);
}

doctest::String refusal_of_file(const std::string& bytes, std::string_view name = "",
                                ErrorCode code = ErrorCode::invalid_file) {
  return failure(code, [&] { parse_safetensor(bytes, "m.safetensors", name); });
}

TEST_CASE("a tensor is read by name, whatever else the file holds") {
  const test::TempFolder folder(test::Files{{"mon modèle=1.safetensors", model()}});
  const std::filesystem::path path = folder / "mon modèle=1.safetensors";
  const HostTensor weight = read_safetensor(path, "layer.weight");
  CHECK(weight.dtype == DType::bfloat16);
  CHECK(weight.shape == Shape{1, 2});
  CHECK(element_as_double(weight, 0) == 1);
  CHECK(element_as_double(weight, 1) == -3);
  CHECK(element_as_double(read_safetensor(path, "layer.bias"), 0) == 2.5);
  CHECK(read_safetensor(path, "layer.none").shape == Shape{0, 3});
}

TEST_CASE("the name may be left out only where there is no choice") {
  CHECK(element_as_double(parse_safetensor(one_tensor("I8", "[1]", "[0, 1]", "\xFE"), "m", ""),
                          0) == -2);
  CHECK(refusal_of_file(model()) == Contains("4 tensors; name one"));
  CHECK(refusal_of_file(model(), "layer.wieght") == Contains("layer.weight"));
  CHECK(refusal_of_file(file_of("{}")) == Contains("no tensor"));
}

TEST_CASE("types that WebGPU lacks are named") {
  const std::string file = one_tensor("F64", "[]", "[0, 8]", "\0\0\0\0\0\0\xF8\x3F"s);
  CHECK(refusal_of_file(file) == Contains("--cast"));
  CHECK(element_as_double(parse_safetensor(file, "m", "", {.cast = DType::float16}), 0) == 1.5);
  CHECK(refusal_of_file(model(), "layer.fp8") == Contains("F8_E4M3"));
}

TEST_CASE("white space may come before the header") {
  const std::string header = R"({"t": {"dtype": "U8", "shape": [], "data_offsets": [0, 1]}})";
  CHECK(element_as_double(parse_safetensor(file_of(" \t\r\n" + header, "\7"), "m", ""), 0) == 7);
  CHECK(refusal_of_file(file_of(" []")) == Contains("not a safetensors file"));
}

TEST_CASE("every byte belongs to one tensor, whichever is read") {
  const auto beside = [](std::string_view type, std::string_view offsets, const std::string& data) {
    return file_of(fmt::format(R"({{"a": {{"dtype": "U8", "shape": [2], "data_offsets": [0, 2]}},
        "b": {{"dtype": "{}", "shape": [2], "data_offsets": {}}}}})",
                               type, offsets),
                   data);
  };
  CHECK(parse_safetensor(beside("F4", "[2, 3]", "abc"), "m", "a").shape == Shape{2});
  CHECK(refusal_of_file(beside("U8", "[0, 2]", "ab"), "a") == Contains("overlaps another"));
  CHECK(refusal_of_file(beside("U8", "[1, 3]", "abc"), "a") == Contains("\"b\" overlaps another"));
  CHECK(refusal_of_file(beside("U8", "[3, 5]", "abcde"), "a") == Contains("\"b\" follows a gap"));
  CHECK(refusal_of_file(beside("U8", "[2, 4]", "abcdef"), "a") ==
        Contains("last 2 bytes belong to no"));
  CHECK(refusal_of_file(beside("U8", "[2, 4]", "abc"), "a") == Contains("cut short"));
  CHECK(refusal_of_file(beside("U16", "[2, 4]", "abcd"), "a") == Contains("needs 4 bytes"));
  CHECK(refusal_of_file(file_of(R"({"__metadata__": {"step": 1}})")) ==
        Contains("object of strings"));
}

TEST_CASE("a damaged file is refused before anything is allocated") {
  CHECK(refusal_of_file("version https://git-lfs.github.com/spec/v1\n") ==
        Contains("git lfs pull"));
  CHECK(refusal_of_file("\x93NUMPY and the rest") == Contains("not a safetensors file"));
  CHECK(refusal_of_file(length_field(max_safetensors_header_bytes + 1) + "{}", "",
                        ErrorCode::limit_exceeded) == Contains("16777216"));
  CHECK(refusal_of_file(file_of(R"({"t": 5})")) == Contains("lacks a valid"));
  CHECK(refusal_of_file(one_tensor("F32", "[-1]", "[0, 4]")) == Contains("lacks a valid"));
  CHECK(refusal_of_file(one_tensor("F32", "[1]", "[4, 0]")) == Contains("lacks a valid"));
  CHECK(refusal_of_file(one_tensor("F32", "[2]", "[0, 4]", "abcd")) == Contains("needs 8 bytes"));
  CHECK(refusal_of_file(one_tensor("U8", "[1000000000000]", "[0, 1000000000000]")) ==
        Contains("cut short"));
  const std::string whole = one_tensor("F32", "[1]", "[0, 4]", "abcd");
  for (std::size_t length = 0; length < whole.size(); ++length) {
    CHECK(refusal_of_file(whole.substr(0, length)) == Contains("cut short"));
  }
}

}  // namespace
}  // namespace wgk::io
