#include <iostream>
#include <vector>
#include <wgk/wgk.hpp>

int main() {
  const wgk::Device gpu;
  const wgk::Tensor x = gpu.upload(std::vector<float>{1, 2, 3}, {3});
  std::cout.precision(4);
  for (const float probability : wgk::softmax(x).read<float>()) {
    std::cout << probability << '\n';
  }
}
