#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <vector>

#include "core/elements.hpp"
#include "io/tensor_file.hpp"
#include "support.hpp"

namespace wgk::io {
namespace {

using doctest::Contains;
using test::failure;
using Numbers = std::vector<double>;

template <class T>
std::string bytes_of(const std::vector<T>& values, bool big_endian = false) {
  std::string bytes;
  for (const T value : values) {
    std::string one(reinterpret_cast<const char*>(&value), sizeof value);
    if (big_endian) {
      std::ranges::reverse(one);
    }
    bytes += one;
  }
  return bytes;
}

std::string with_header(const std::string& header, char version = 1) {
  const std::string length = bytes_of<std::uint64_t>({header.size()});
  return std::string("\x93NUMPY") + version + '\0' + length.substr(0, version == 1 ? 2 : 4) +
         header;
}

std::string npy(std::string_view descr, std::string_view shape, std::string_view order = "False",
                char version = 1) {
  return with_header(
      fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}  \n", descr, order, shape),
      version);
}

Numbers numbers_in(const HostTensor& tensor) {
  Numbers numbers;
  for (std::size_t i = 0; i < tensor.bytes.size() / size_of(tensor.dtype); ++i) {
    numbers.push_back(element_as_double(tensor, i));
  }
  return numbers;
}

doctest::String refusal(const std::string& bytes, ErrorCode code = ErrorCode::invalid_file) {
  return failure(code, [&] { parse_npy(bytes, "x.npy"); });
}

TEST_CASE("every way of saving an array reads as the plain one") {
  const std::vector<float> rows{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  const std::vector<float> columns{0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11};
  const std::string shape = "(2, 3, 1, 2)";
  for (const std::string& file : {
           npy("<f4", shape) + bytes_of(rows),
           npy("<f4", shape, "False", 2) + bytes_of(rows),
           npy("<f4", shape, "False", 3) + bytes_of(rows),
           npy(">f4", shape) + bytes_of(rows, true),
           npy("<f4", shape, "True") + bytes_of(columns),
           npy(">f4", shape, "True") + bytes_of(columns, true),
           npy("<f4", "(2L, 3L, 1L, 2L)") + bytes_of(rows),
           with_header(R"({"shape":(2,3,1,2),"fortran_order":False,"descr":"<f4"})") +
               bytes_of(rows),
       }) {
    const HostTensor tensor = parse_npy(file, "x.npy");
    CHECK(tensor.dtype == DType::float32);
    CHECK(tensor.shape == Shape{2, 3, 1, 2});
    CHECK(numbers_in(tensor) == Numbers(rows.begin(), rows.end()));
  }
}

TEST_CASE("zero-dimensional and empty arrays") {
  for (const char* order : {"False", "True"}) {
    const HostTensor scalar = parse_npy(npy("<f4", "()", order) + bytes_of<float>({2.5}), "x.npy");
    CHECK(scalar.shape.empty());
    CHECK(numbers_in(scalar) == Numbers{2.5});
    const HostTensor empty = parse_npy(npy("<f4", "(2, 0, 3)", order), "x.npy");
    CHECK(empty.shape == Shape{2, 0, 3});
    CHECK(empty.bytes.empty());
  }
}

TEST_CASE("each type code gives its type, and is written back as it came") {
  const std::map<std::string, DType> codes{
      {"<f2", DType::float16}, {"<f4", DType::float32}, {"|i1", DType::int8},
      {"<i2", DType::int16},   {"<i4", DType::int32},   {"<i8", DType::int64},
      {"|u1", DType::uint8},   {"<u4", DType::uint32},  {"<u8", DType::uint64},
      {"<u2", DType::uint16},  {"|b1", DType::boolean}};
  for (const auto& [code, dtype] : codes) {
    CHECK(parse_npy(npy(code, "(0,)"), "x.npy").dtype == dtype);
    const std::string header = npy_header(dtype, {7});
    CHECK(header.size() % 64 == 0);
    CHECK(header.find("{'descr': '" + code + "', 'fortran_order': False, 'shape': (7,), }") == 10);
    CHECK(header.back() == '\n');
  }
  CHECK(numbers_in(parse_npy(npy("|b1", "(2,)") + bytes_of<std::uint8_t>({0, 7}), "x.npy")) ==
        Numbers{0, 1});
}

TEST_CASE("float64 is refused by name unless it is cast") {
  const std::string file = npy(">f8", "(2, 2)", "True") + bytes_of<double>({1, 3, 2, 0.1}, true);
  CHECK(refusal(file) == Contains("float64"));
  CHECK(refusal(file) == Contains("--cast float32"));
  const HostTensor tensor = parse_npy(file, "x.npy", {.cast = DType::float32});
  CHECK(tensor.dtype == DType::float32);
  CHECK(numbers_in(tensor) == Numbers{1, 2, 3, 0.1F});
}

TEST_CASE("a cast rounds to a float type, and changes no value otherwise") {
  const auto cast_of = [](double value, DType dtype) {
    const std::string file = npy("<f8", "()") + bytes_of<double>({value});
    return element_as_double(parse_npy(file, "x.npy", {.cast = dtype}), 0);
  };
  using enum DType;
  constexpr double infinity = std::numeric_limits<double>::infinity();
  CHECK(cast_of(65519, float16) == 65504);
  CHECK(cast_of(-infinity, bfloat16) == -infinity);
  CHECK(std::isnan(cast_of(NAN, float16)));
  CHECK(cast_of(-0x1p63, int64) == -0x1p63);
  CHECK(cast_of(255, uint8) == 255);
  CHECK(cast_of(1, boolean) == 1);
  const std::vector<std::pair<double, DType>> refused{
      {65520, float16}, {-1e39, float32}, {3.4e38, bfloat16}, {1.5, int32},       {NAN, int32},
      {256, uint8},     {-1, uint32},     {0x1p63, int64},    {infinity, uint64}, {2, boolean}};
  for (const auto& pair : refused) {
    CHECK(failure(ErrorCode::invalid_file, [&] { cast_of(pair.first, pair.second); }) ==
          Contains("cannot hold"));
  }
}

TEST_CASE("a cast between integer types is exact") {
  const std::string file = npy("<u8", "(1,)") + bytes_of<std::uint64_t>({9007199254740993});
  CHECK(element_text(parse_npy(file, "x.npy", {.cast = DType::int64}), 0) == "9007199254740993");
  CHECK(failure(ErrorCode::invalid_file, [&] {
          parse_npy(file, "x.npy", {.cast = DType::int32});
        }) == "x.npy: element 0 is 9007199254740993, which int32 cannot hold");
}

TEST_CASE("what is not a tensor is named") {
  CHECK(refusal("") == "x.npy: the file is empty");
  CHECK(refusal("1, 2, 3, 4, 5") == "x.npy: not a .npy file");
  CHECK(refusal("PK\x03\x04 and so on") == Contains(".npz"));
  CHECK(refusal("version https://git-lfs.github.com/spec/v1\n") == Contains("Git LFS"));
  CHECK(refusal(npy("<f4", "()", "False", 4)) == Contains("version 4"));
  CHECK(refusal(npy("|O", "(0,)")) == Contains("Python objects"));
  CHECK(refusal(with_header("{'descr': [('a', '<f4')]}")) == Contains("structured"));
  CHECK(refusal(with_header("{'descr': '<f4', 'shape': ()}")) == Contains("fortran_order"));
  CHECK(refusal(npy("<f4", "(-1,)")) == Contains("x.npy"));
  CHECK(refusal(npy("<f4", "(two,)")) == Contains("a dimension"));
}

TEST_CASE("a file cut anywhere is refused") {
  const std::string file = npy("<f4", "(2,)") + bytes_of<float>({1, 2});
  for (std::size_t length = 0; length < file.size(); ++length) {
    CHECK(refusal(file.substr(0, length)) == Contains(length < 8 ? "x.npy" : "cut short"));
  }
}

TEST_CASE("a header cannot ask for what the file does not hold") {
  CHECK(refusal(npy("<f4", "(1000000, 1000000)")) == Contains("4000000000000 bytes"));
  CHECK(refusal(npy("<f4", "(4294967296, 4294967296)")) == Contains("x.npy"));
  CHECK(refusal(with_header(std::string(max_npy_header_bytes + 1, ' '), 2),
                ErrorCode::limit_exceeded) == Contains("65536"));
  std::string ones;
  for (std::size_t axis = 0; axis < max_rank; ++axis) {
    ones += "1, ";
  }
  CHECK(parse_npy(npy("|u1", "(" + ones + ")") + "a", "x.npy").shape.size() == max_rank);
  CHECK(refusal(npy("|u1", "(" + ones + "1)") + "a", ErrorCode::limit_exceeded) ==
        Contains("the rank is 65"));
}

TEST_CASE("a file is written under any name, only on commit, with bfloat16 widened") {
  const test::TempFolder folder;
  const std::filesystem::path path = folder / "résumé x=1.npy";
  const HostTensor tensor = parse_npy(npy("<f4", "(1, 2)") + bytes_of<float>({1.5, -3}), "x.npy");
  StagedFiles files;
  stage_npy(files, path, cast(tensor, DType::bfloat16));
  CHECK(failure(ErrorCode::invalid_file, [&] { read_npy(path); }) == Contains("résumé x=1.npy"));
  files.commit();
  const HostTensor again = read_npy(path);
  CHECK(again.dtype == DType::float32);
  CHECK(again.shape == tensor.shape);
  CHECK(again.bytes == tensor.bytes);
  CHECK(failure(ErrorCode::invalid_file, [&] { read_npy(folder.path()); }) ==
        Contains("directory"));
}

}  // namespace
}  // namespace wgk::io
