#include "decoder/checkpoint.hpp"

#include <algorithm>

#include "core/elements.hpp"
#include "core/fail.hpp"
#include "core/signal.hpp"
#include "graph/constants.hpp"
#include "io/tensor_file.hpp"

namespace wgk::decoder {

Checkpoint::Checkpoint(const std::vector<std::filesystem::path>& shards) {
  for (const std::filesystem::path& path : shards) {
    const io::File file = io::open_weights(path);
    for (const io::ListedTensor& tensor : io::list_safetensors(path)) {
      // Old checkpoints hold these, which follow from the config.
      if (tensor.name.ends_with("rotary_emb.inv_freq")) {
        continue;
      }
      if (!tensor.dtype || !is_float(*tensor.dtype)) {
        fail(ErrorCode::unsupported, "{}: tensor {:.200?} is {:.20}, not F32, F16 or BF16",
             path.string(), tensor.name, tensor.type);
      }
      const auto read = [file, start = tensor.offset](std::uint64_t at,
                                                      std::span<std::byte> piece) {
        file.read(start + at, piece);
      };
      const graph::Constant constant{.type = {*tensor.dtype, tensor.shape}, .read = read};
      if (!tensors_.emplace(tensor.name, std::make_shared<const graph::Constant>(constant))
               .second) {
        fail(ErrorCode::invalid_file, "two shards hold the tensor {:.200?}", tensor.name);
      }
    }
  }
}

graph::ConstantPtr Checkpoint::take(const std::string& name, const Shape& shape) {
  const auto found = tensors_.extract(name);
  if (!found) {
    fail(ErrorCode::invalid_file, "the weights lack the tensor {:?}", name);
  }
  if (found.mapped()->type.shape != shape) {
    fail(ErrorCode::invalid_file, "tensor {:?} has shape {}, but config.json makes it {}", name,
         to_string(found.mapped()->type.shape), to_string(shape));
  }
  return found.mapped();
}

graph::ConstantPtr Checkpoint::take_vector(const std::string& name, std::int64_t length,
                                           double added) {
  const graph::ConstantPtr stored = take(name, {length});
  HostTensor tensor = zeros(stored->type.dtype, {length});
  stored->read(0, tensor.bytes);
  tensor = cast(tensor, DType::float32);
  for (float& element : elements<float>(tensor)) {
    element += static_cast<float>(added);
  }
  return graph::make_constant({DType::float32, {length}}, std::move(tensor.bytes));
}

void Checkpoint::check_all_taken() const {
  if (!tensors_.empty()) {
    fail(ErrorCode::unsupported, "config.json's architecture has no place for the tensor {:.200?}",
         tensors_.begin()->first);
  }
}

bool have_same_bytes(const graph::Constant& first, const graph::Constant& second) {
  const std::uint64_t size = graph::byte_count(first.type);
  bool are_same = first.type == second.type;
  std::array<std::vector<std::byte>, 2> pieces;
  for (std::uint64_t at = 0; at < size && are_same; at += pieces[0].size()) {
    for (const std::size_t side : {0, 1}) {
      pieces[side].resize(std::min<std::uint64_t>(1U << 20U, size - at));
      try {
        graph::read_bytes(side == 0 ? first : second, at, pieces[side]);
      } catch (const NotAtHand&) {
        return false;  // Keeping both is right too, and costs only memory.
      }
    }
    are_same = pieces[0] == pieces[1];
  }
  return are_same;
}

}  // namespace wgk::decoder
