#include "runtime/progress.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "graph/host.hpp"

namespace wgk::runtime {
namespace {

// A host that is slower than its GPU would never wait, and only a wait can be interrupted.
constexpr std::uint64_t parts_between_waits = 512;

void copy_rows(gpu::Queue& queue, const Range& from, const Lease& to, std::uint64_t offset) {
  if (from.size != 0) {
    queue.push(std::make_shared<gpu::Work>(gpu::Work{.name = "a loop's outputs",
                                                     .reads = {from},
                                                     .writes = {{to.buffer(), offset, from.size}},
                                                     .is_copy = true}));
  }
}

}  // namespace

Task<> Progress::append(graph::Stage::OnDevice rows, Tensor tensor) {
  Pile& pile = piles_[rows.value];
  Range added = Access::state(tensor).range;
  added.size = element_count(rows.type.shape) == 0 ? 0 : added.size;
  if (pile.buffer) {
    rows.type.shape[0] = pile.rows.type.shape[0] += rows.type.shape[0];
    if (rows.type != pile.rows.type) {
      fail(ErrorCode::invalid_argument, "the scan output {:.100?} changes its type or shape",
           graph_.names[rows.value]);
    }
  }
  pile.rows = std::move(rows);
  const std::uint64_t bytes = pile.bytes + added.size;
  if (!pile.buffer || pile.buffer->buffer()->size < bytes) {
    const std::uint64_t room = std::min(2 * bytes + 4, context_->limit("maxBufferSize"));
    LeasePtr larger = co_await lease(context_, std::max(bytes, room), Contents::from_shader);
    if (pile.buffer) {
      copy_rows(context_->queue, {pile.buffer->buffer(), 0, pile.bytes}, *larger, 0);
    }
    pile.buffer = std::move(larger);
  }
  copy_rows(context_->queue, added, *pile.buffer, std::exchange(pile.bytes, bytes));
}

Task<bool> Progress::advance(std::optional<std::size_t> needed, graph::Stage& stage,
                             std::vector<Tensor>& tensors) {
  for (; !stage.rows.empty(); stage.rows.pop_back(), tensors.pop_back()) {
    co_await append(stage.rows.back(), tensors.back());
  }
  const std::optional<graph::Stage::TurnEnd> end = std::exchange(stage.turn_end, {});
  bool waits = false;
  bool goes_on = true;
  if (needed) {
    const graph::Stage::OnDevice read = stage.tensors[*needed];
    waits = !turns_.contains(read.value);
    std::vector<std::byte> bytes(static_cast<std::size_t>(element_count(read.type.shape)) *
                                 size_of(read.type.dtype));
    if (waits) {
      co_await read_elements(Access::state(tensors[*needed]), bytes);
    }
    if (end) {
      goes_on = bytes[0] != std::byte{};
    } else {
      stage.on_host.emplace_back(read.value,
                                 waits ? graph::make_constant(read.type, std::move(bytes))
                                       : graph::from_integers(read.type, {turns_[read.value]}));
    }
    stage.tensors.erase(stage.tensors.begin() + static_cast<std::ptrdiff_t>(*needed));
    tensors.erase(tensors.begin() + static_cast<std::ptrdiff_t>(*needed));
  }
  if (end) {
    const graph::Node& again = graph_.nodes[stage.node];
    std::int64_t& turns = turns_[again.outputs[1]];
    turns = end->done != 0 ? end->done : turns + 1;
    goes_on = goes_on && turns < end->limit;
    stage.node = goes_on ? again.target : stage.node + 1;
    for (const graph::ValueId output :
         goes_on ? std::span<const graph::ValueId>() : again.outputs) {
      if (const auto pile = piles_.extract(output)) {
        const auto& [rows, buffer, bytes] = pile.mapped();
        tensors.push_back(tensor_in(buffer, 0, {rows.stored}, rows.type.shape));
        stage.tensors.push_back(rows);
      }
    }
  }
  if (++parts_ % parts_between_waits == 0) {
    co_await context_->queue.drain();
  }
  co_return waits;
}

}  // namespace wgk::runtime
