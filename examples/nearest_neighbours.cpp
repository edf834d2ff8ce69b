// Finds the points nearest to each query without leaving the GPU. The package in differences/
// subtracts, ReduceSumSquare makes squared distances, and TopK keeps the smallest.
#include <cstdint>
#include <filesystem>
#include <iostream>
#include <vector>
#include <wgk/wgk.hpp>

int main() {
  // The points of a cubic grid: point 100x + 10y + z is at (x, y, z).
  std::vector<float> grid;
  for (int point = 0; point < 1000; ++point) {
    for (const int coordinate : {point / 100, point / 10 % 10, point % 10}) {
      grid.push_back(static_cast<float>(coordinate));
    }
  }

  const wgk::Device gpu;
  const wgk::Tensor points = gpu.upload(grid, {1000, 3});
  const wgk::Tensor queries = gpu.upload(std::vector<float>{1, 2.125, 3.25, 20, 8.75, -1}, {2, 3});

  const auto folder = std::filesystem::path(__FILE__).replace_filename("differences");
  const wgk::Kernel subtract = gpu.load(folder.string());
  const wgk::Tensor differences =
      subtract({.inputs = {{"queries", queries}, {"points", points}}}).at("y");
  const wgk::Tensor distances =
      wgk::reduce_sum_square(differences, {.axes = {2}, .keepdims = false});
  constexpr int k = 3;
  const wgk::TopK nearest = wgk::top_k(distances, k, {.largest = false});

  const std::vector<std::int64_t> indices = nearest.indices.read<std::int64_t>();
  const std::vector<float> squares = nearest.values.read<float>();
  for (std::size_t at = 0; at < indices.size(); ++at) {
    std::cout << "query " << at / k << ": point " << indices[at] << ", squared distance "
              << squares[at] << '\n';
  }
}
