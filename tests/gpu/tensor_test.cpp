#include <array>
#include <limits>
#include <numeric>

#include "toys.hpp"

namespace wgk::test {
namespace {

template <class T>
void check_round_trip(const Device& gpu, std::uint64_t bytes) {
  using Limits = std::numeric_limits<T>;
  const std::vector<T> elements{Limits::lowest(), 1, Limits::max()};
  const Tensor tensor = upload_row(gpu, elements);
  CHECK(tensor.dtype() == dtype_of<T>);
  CHECK(tensor.byte_size() == bytes);
  CHECK(tensor.read<T>() == elements);
}

}  // namespace

TEST_CASE("every type comes back as it went in") {
  const Device gpu = new_device();
  check_round_trip<float>(gpu, 12);
  check_round_trip<std::int8_t>(gpu, 12);
  check_round_trip<std::int16_t>(gpu, 12);
  check_round_trip<std::int32_t>(gpu, 12);
  check_round_trip<std::uint8_t>(gpu, 12);
  check_round_trip<std::uint32_t>(gpu, 12);
  check_round_trip<std::int64_t>(gpu, 24);
  check_round_trip<std::uint64_t>(gpu, 24);
  CHECK(gpu.upload(std::array{true, false, true}, {3}).read<bool>() ==
        std::vector{true, false, true});

  const Tensor halves = gpu.upload(std::array<Float16, 3>{{{0x3C00}, {0x7E01}, {0x8001}}}, {3});
  CHECK(halves.byte_size() == 8);
  CHECK(halves.read<Float16>()[1].bits == 0x7E01);
  CHECK(halves.read<Float16>()[2].bits == 0x8001);
  CHECK(gpu.upload(std::array{BFloat16{0x3F80}}, {}).read<BFloat16>()[0].bits == 0x3F80);
}

TEST_CASE("narrow storage keeps the logical type") {
  const Device gpu = new_device();
  const Tensor indices = gpu.upload(Longs{0, 4294967295}, {2}, Storage::as_uint32);
  CHECK(indices.storage_dtype() == DType::uint32);
  CHECK(indices.byte_size() == 8);
  CHECK(indices.read<std::int64_t>() == Longs{0, 4294967295});
  CHECK(gpu.upload(Longs{-5}, {1}, Storage::as_int32).read<std::int64_t>() == Longs{-5});

  const std::vector<std::uint8_t> bytes{1, 2, 3, 4, 255};
  const Tensor packed = gpu.upload(bytes, {5}, Storage::packed);
  CHECK(packed.read<std::uint8_t>() == bytes);
  CHECK(gpu.wrap(packed.buffer(), 0, DType::uint32, {2}).read<std::uint32_t>() ==
        Words{0x04030201, 255});

  check_throws(invalid, {"-1", "uint32"}, [&] { indices.write(Longs{7, -1}); });
  CHECK(indices.read<std::int64_t>() == Longs{0, 4294967295});
  check_throws(invalid, {"only int64", "float32"},
               [&] { (void)gpu.allocate(DType::float32, {1}, Storage::as_int32); });
}

TEST_CASE("scalars and empty tensors are ordinary") {
  const Device gpu = new_device();
  CHECK(gpu.upload(Floats{7}, {}).read<float>() == Floats{7});
  const Tensor empty = gpu.upload(Floats{}, {2, 0});
  CHECK(empty.read<float>().empty());
  const Tensor y = toy(gpu, "add")({.inputs = {{"x", empty}}}).at("y");
  CHECK(y.to_host().shape == Shape{2, 0});
}

TEST_CASE("a reshaped tensor shares its data, and outlives the rest") {
  Tensor flat;
  {
    const Device gpu = new_device();
    const Tensor matrix = gpu.upload(Floats{1, 2, 3, 4}, {2, 2});
    flat = matrix.reshape({4});
    matrix.write(Floats{5, 6, 7, 8});
    check_throws(invalid, {"[2, 2]", "[3]"}, [&] { (void)matrix.reshape({3}); });
  }
  CHECK(flat.shape() == Shape{4});
  CHECK(flat.read<float>() == Floats{5, 6, 7, 8});
}

TEST_CASE("an allocated tensor holds zeros, whatever was freed before") {
  const Device gpu = new_device();
  CHECK(upload_row(gpu, Floats{1, 2, 3}).read<float>() == Floats{1, 2, 3});
  CHECK(gpu.allocate(DType::float32, {3}).read<float>() == Floats{0, 0, 0});
}

TEST_CASE("a tensor larger than one transfer is moved in pieces") {
  // Transfers are cut at the largest power of two that a buffer can hold.
  const Device gpu = new_device({.limits = {{"maxBufferSize", 6000}}});
  std::vector<std::uint16_t> bits(2999);
  std::iota(bits.begin(), bits.end(), 1);
  const auto bytes = std::as_bytes(std::span{bits});
  const HostTensor host = gpu.upload(DType::float16, bytes, {2999}).to_host();
  CHECK(host.bytes == std::vector(bytes.begin(), bytes.end()));
}

TEST_CASE("a wrong type, size or shape is refused by name") {
  const Device gpu = new_device();
  const Tensor tensor = upload_row(gpu, Floats{1, 2});
  check_throws(invalid, {"float32", "int32"}, [&] { (void)tensor.read<std::int32_t>(); });
  check_throws(invalid, {"8 bytes", "12 bytes"}, [&] { tensor.write(Floats{1, 2, 3}); });
  check_throws(invalid, {"[2, 2]", "4 bytes"}, [&] { (void)gpu.upload(Floats{1}, {2, 2}); });
  check_throws(invalid, {"-1"}, [&] { (void)gpu.allocate(DType::float32, {-1}); });
  check_throws(invalid, {"[1, 2]", "[2]"}, [&] { tensor.write(tensor.reshape({1, 2}).to_host()); });
  check_throws(invalid, {"default-constructed"}, [] { (void)Tensor().shape(); });
  check_throws(ErrorCode::limit_exceeded, {"maxBufferSize"},
               [&] { (void)gpu.allocate(DType::int64, {std::int64_t{1} << 52}); });
  CHECK(tensor.read<float>() == Floats{1, 2});
}

}  // namespace wgk::test
