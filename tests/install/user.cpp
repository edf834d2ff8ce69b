// Uses the three things that linking wgk::wgk must give: the library, its errors, and webgpu.h.
#include <webgpu.h>

#include <cstdint>
#include <iostream>
#include <vector>
#include <wgk/wgk.hpp>

int main() {
  const wgk::Device gpu;
  const wgk::Tensor logits = gpu.upload(std::vector{1.0F, 3.0F, 2.0F}, {3});
  const wgk::TopK best = wgk::top_k(wgk::softmax(logits), 2);
  if (best.indices.read<std::int64_t>() != std::vector<std::int64_t>{1, 2} ||
      wgpuBufferGetSize(logits.buffer()) < 12) {
    return 1;
  }
  try {
    wgk::softmax(logits, {.axis = 5});
  } catch (const wgk::Error& error) {
    std::cout << "Refused, as it should be: " << error.what() << '\n';
    return 0;
  }
  return 1;
}
