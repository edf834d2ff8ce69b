#include "api/mapped_write.hpp"

#include <algorithm>
#include <bit>

namespace wgk::api {
namespace {

constexpr std::uint64_t staging_bytes = std::uint64_t{4} << 20U;
constexpr std::size_t staging_buffers = 4;

}  // namespace

Task<> mapped_write(runtime::Context& context, gpu::Range range, std::span<const std::byte> bytes) {
  const std::uint64_t most =
      std::min(staging_bytes, std::bit_floor(context.limit("maxBufferSize")));
  std::deque<gpu::BufferPtr>& ring = context.write_staging;
  context.parallel->expect_jobs();
  for (std::uint64_t at = 0; at < range.size; at += most) {
    const std::uint64_t size = std::min(most, range.size - at);
    const auto work =
        std::make_shared<gpu::Work>(gpu::Work{.name = "cannot write to the device",
                                              .writes = {{range.buffer, range.offset + at, size}},
                                              .is_copy = true});
    context.queue.check_runnable(*work);
    gpu::BufferPtr staged;
    if (ring.size() < staging_buffers) {
      staged = gpu::create_buffer(context.handle(), most,
                                  WGPUBufferUsage_MapWrite | WGPUBufferUsage_CopySrc);
    } else {
      staged = std::move(ring.front());
      ring.pop_front();
    }
    const Signal mapped = gpu::map_staging(*staged, size, WGPUMapMode_Write);
    co_await mapped;
    if (const Error* error = mapped.error()) {
      throw Error(*error);
    }
    auto* to = static_cast<std::byte*>(wgpuBufferGetMappedRange(staged->handle.get(), 0, size));
    const auto piece = bytes.subspan(at, std::min(size, bytes.size() - at));
    context.parallel->copy(piece, to);
    std::fill(to + piece.size(), to + size, std::byte{});
    wgpuBufferUnmap(staged->handle.get());
    work->reads = {{staged, 0, size}};
    context.queue.push(work);
    co_await context.queue.flush();
    ring.push_back(std::move(staged));
  }
}

}  // namespace wgk::api
