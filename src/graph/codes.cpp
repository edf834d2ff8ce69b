#include "graph/codes.hpp"

#include <algorithm>

#include "core/fail.hpp"
#include "graph/constants.hpp"
#include "graph/host.hpp"

namespace wgk::graph {
namespace {

// A smaller weight takes too little room to be worth a dispatch at every run.
constexpr std::int64_t least_packed_codes = 4096;

/// `words` stands for the weight under x. `first` tells it from other stretches of that shape.
Ref as_uploaded(Builder& builder, const Ref& x, ConstantPtr words, Value first = 0) {
  return builder.add({.kind = Op::Kind::constant,
                      .results = {words->type},
                      .is_fixed = true,
                      .initializer = x.op->initializer,
                      .constant = std::move(words),
                      .attributes = {{"first", std::move(first)}}});
}

/// The integers in each word, along a new last axis.
Term unpacked(Builder& builder, const Ref& words, int bits, DType dtype) {
  Shape shape = words.shape();
  shape.push_back(1);
  Ints shifts = counting(32 / bits);
  for (std::int64_t& shift : shifts) {
    shift *= bits;
  }
  const Ref shifted = builder.map(
      "BitShift",
      {builder.reshape(words, shape), builder.integers(shifts, {32 / bits}, DType::uint32)},
      {{"direction", "RIGHT"}});
  const double sign = dtype == DType::int8 ? 8 : 0;
  const Term low(builder, shifted);
  return (bits == 8 ? low : low("BitwiseAnd", 15.0)("BitwiseXor", sign) - sign).to(dtype);
}

}  // namespace

bool is_byte(DType dtype) { return dtype == DType::int8 || dtype == DType::uint8; }

bool is_packable(const Ref& x) {
  return x.op->initializer != absent && x.op->attributes.empty() && is_byte(x.dtype()) &&
         element_count(x.base().shape) >= least_packed_codes;
}

Ref words_under(Builder& builder, const Ref& x, const ConstantPtr& bytes, std::int64_t first,
                std::optional<std::int64_t> end) {
  const std::int64_t count = end.value_or(element_count(bytes->type.shape)) - first;
  return as_uploaded(builder, x, reinterpreted(bytes, first, {DType::uint32, {(count + 3) / 4}}),
                     bytes == x.op->constant ? Value(first) : Value("nibbles"));
}

Term narrowed(Builder& builder, const Ref& x) { return {builder, unbroadcast(x)}; }

Term zeros_of(Builder& builder, const Codes& codes) {
  const Ref zero = codes.zero ? codes.zero : builder.scalar(0, codes.x.dtype());
  if (zero.dtype() != codes.x.dtype()) {
    fail(ErrorCode::invalid_argument, "{} cannot have a zero point of {}",
         type_name(codes.x.dtype()), type_name(zero.dtype()));
  }
  return Term(builder, zero).broadcast(codes.x.shape());
}

// The order of the elements does not matter, so they keep the one that they have in memory.
Codes dynamic_codes(const Term& x) {
  Builder& builder = x.builder();
  const Ints order = Builder::memory_order(x);
  const Refs made = builder.call(builder.packages().get("ai.onnx", "DynamicQuantizeLinear"),
                                 {x.transposed(order).widened()}, {});
  return {builder.restored(made[0], order), made[1], made[2]};
}

Term rounded_codes(const Term& steps, const Ref& zero, int bits) {
  const DType dtype = zero.dtype();
  if (!is_byte(dtype) && dtype != DType::int16 && dtype != DType::uint16) {
    fail(ErrorCode::unsupported, "wgk does not quantise to {}", type_name(dtype));
  }
  const double count = 1 << (bits != 0 ? bits : is_byte(dtype) ? 8 : 16);
  const double least = dtype == DType::int8 || dtype == DType::int16 ? -count / 2 : 0;
  const Term code = steps.widened()("Round") + steps.builder().cast(zero, DType::float32);
  // NaN becomes the least, as in ONNX Runtime.
  return code("Min", least + count - 1).where(code("Greater", least), least).to(dtype);
}

Term dequantised(Builder& builder, const Codes& codes) {
  const Shape& shape = codes.x.shape();
  if (is_real(codes.x.dtype()) || gpu_bytes(codes.x.dtype()) != 4 ||
      !is_real(codes.scale.dtype())) {
    fail(ErrorCode::unsupported, "wgk does not dequantise {} by {}", type_name(codes.x.dtype()),
         type_name(codes.scale.dtype()));
  }
  Refs parts{codes.x, builder.broadcast(codes.scale, shape), zeros_of(builder, codes)};
  if (const Ints order = Builder::memory_order(codes.x); !std::ranges::is_sorted(order)) {
    for (Ref& part : parts) {
      part = builder.transpose(part, order);
    }
    return {builder, builder.restored(dequantised(builder, {parts[0], parts[1], parts[2]}), order)};
  }
  Term x(builder, codes.x);
  if (is_packable(x)) {
    const ConstantPtr& nibbles = x.op->constant->nibbles;
    const Term all = unpacked(builder, words_under(builder, x, nibbles ? nibbles : x.op->constant),
                              nibbles ? 4 : 8, x.dtype());
    // With an axis for the integers in a word, one kernel can unpack and scale them.
    std::vector<View> views{x.view, parts[1].view, parts[2].view};
    collapse(views);
    Shape split = views[0].shape;
    if (const std::int64_t per = all.shape()[1]; split.back() % per == 0) {
      split.back() /= per;
      split.push_back(per);
    }
    for (Ref& part : parts) {
      part = builder.reshape(part, split);
    }
    x = Term(builder, builder.view(all, parts[0].view));
  }
  const Term zero = narrowed(builder, parts[2]);
  const Term steps = x.dtype() == DType::int32 ? (x - zero).to(DType::float32)
                                               : x.to(DType::float32) - zero.to(DType::float32);
  const Ref scale = builder.broadcast(narrowed(builder, parts[1]).to(DType::float32), x.shape());
  if (x.view.count() == 0) {
    return steps.reshaped(shape);
  }
  return Term(builder, builder.add({.kind = Op::Kind::map,
                                    .inputs = {steps, scale},
                                    .results = {{DType::float32, x.shape()}},
                                    .function = "Mul",
                                    .codes = std::move(parts)}))
      .reshaped(shape);
}

std::optional<Codes> codes_under(const Ref& ref) {
  Refs parts = ref.op->codes;
  for (Ref& part : parts) {
    const std::optional<View> view = ref.view.over(part.view);
    if (!view || !is_byte(parts[0].dtype())) {
      return std::nullopt;
    }
    part.view = *view;
  }
  return parts.empty() ? std::nullopt : std::optional(Codes{parts[0], parts[1], parts[2]});
}

Ref rows_of_codes(Builder& builder, const Ref& table, const Ref& indices) {
  const Codes codes = codes_under(table).value_or(Codes{table});
  const Ref& x = codes.x;
  // A known index gives a view.
  if (!is_packable(x) || !x.is_whole() || x.rank() < 2 || indices.is_literal()) {
    return {};
  }
  const auto rows_of = [&](const Ref& all) { return builder.call("Gather", {all, indices}, {}); };
  const std::int64_t width = x.view.count() / x.shape()[0];
  const std::int64_t words = (width + 3) / 4;
  const auto read = [bytes = x.op->constant, width, words](std::uint64_t row,
                                                           std::span<std::byte> rows) {
    const auto pitch = static_cast<std::size_t>(width % 4 == 0 ? rows.size() : 4 * words);
    for (; !rows.empty(); rows = rows.subspan(pitch)) {
      read_bytes(*bytes, row++ * width,
                 rows.first(width % 4 == 0 ? pitch : static_cast<std::size_t>(width)));
    }
  };
  const Ref packed = as_uploaded(builder, x, by_rows({DType::uint32, {x.shape()[0], words}}, read));
  Shape shape = indices.shape();
  shape.insert(shape.end(), x.shape().begin() + 1, x.shape().end());
  Term rows = unpacked(builder, rows_of(packed), 8, x.dtype())
                  .reshaped({indices.view.count(), 4 * words})
                  .sliced(1, 0, width)
                  .reshaped(shape);
  if (!codes.scale) {
    return rows;
  }
  Refs others;
  for (const Ref& all : {codes.scale, codes.zero}) {
    const Term few = narrowed(builder, all);
    others.push_back(few.shape()[0] == 1
                         ? few.reshaped({few.shape().begin() + 1, few.shape().end()})
                         : rows_of(few));
  }
  return dequantised(builder, {rows, others[0], others[1]});
}

}  // namespace wgk::graph
