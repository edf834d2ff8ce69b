// Products with a matrix of weights, and rows of one. Codes stay packed, and a matrix that exceeds
// a binding is cut into parts by rows.

#include <algorithm>
#include <bit>

#include "core/fail.hpp"
#include "graph/constants.hpp"
#include "graph/host.hpp"
#include "graph/matrix.hpp"
#include "graph/rules.hpp"

namespace wgk::graph {
namespace {

// Rows of any width then end where a binding may begin.
constexpr std::int64_t row_multiple = 128;
// Of floats, on the device at one time while they are quantised.
constexpr std::uint64_t quantised_at_once = 32U << 20U;
// Up to here a normalisation costs less in each of its readers than as a dispatch.
constexpr std::int64_t few_rows = 16;
// From here on, rounding the rows to 8 bits saves more than it costs.
constexpr std::int64_t least_rounded_rows = 64;
constexpr std::int64_t least_rounded_weights = 1 << 18;

Ref words_of_bytes(Builder& builder, const Ref& bytes, const Shape& shape) {
  const std::int64_t count = element_count(shape);
  const Ref padding =
      builder.broadcast(builder.scalar(0, DType::uint8), {4 * count - bytes.view.count()});
  const Ref fours = builder.reshape(
      builder.concat({builder.reshape(bytes, {bytes.view.count()}), padding}, 0), {count, 4});
  Ref words = builder.scalar(0, DType::uint32);
  for (std::int64_t place = 3; place >= 0; --place) {
    words = builder.map("Add", {builder.map("Mul", {words, builder.scalar(256, DType::uint32)}),
                                builder.cast(builder.slice(fours, 1, place, 1), DType::uint32)});
  }
  return builder.dense(builder.reshape(words, shape));
}

/// Some of the `rows` of x. Of a constant, only they are uploaded. `as_words` packs its bytes.
Ref some_rows(Builder& builder, const Ref& x, std::int64_t rows, std::int64_t first,
              std::int64_t count, bool as_words = false) {
  if (!x) {
    return builder.nothing(DType::float32);
  }
  const std::int64_t width = x.view.count() / rows;
  TensorType type{x.dtype(), {count, width}};
  if (as_words) {
    type = {DType::uint32,
            width % 4 == 0 ? Shape{count, width / 4} : Shape{(count * width + 3) / 4}};
  }
  if (x.op->initializer == absent || !x.is_whole()) {
    const Ref part = builder.slice(builder.reshape(x, {rows, width}), 0, first, count);
    return as_words ? words_of_bytes(builder, part, type.shape) : builder.dense(part);
  }
  return builder.add(
      {.kind = Op::Kind::constant,
       .results = {type},
       .is_fixed = true,
       .initializer = x.op->initializer,
       .constant = reinterpreted(x.op->constant, byte_count({x.dtype(), {first, width}}), type),
       .attributes = {{"first", first * width}}});
}

std::int64_t rows_within(std::uint64_t bytes, std::uint64_t row_bytes) {
  const auto fitting =
      static_cast<std::int64_t>(std::min<std::uint64_t>(bytes / row_bytes, INT32_MAX));
  return fitting < row_multiple ? std::max<std::int64_t>(fitting, 1)
                                : fitting / row_multiple * row_multiple;
}

/// bfloat16 scales have the range of any weight, and the codes are fitted to them as rounded.
Refs quantised(Builder& builder, const Matrix& matrix, std::int64_t first, std::int64_t count) {
  const std::int64_t step = rows_within(std::min(quantised_at_once, builder.binding_bytes()),
                                        byte_count({matrix.w.dtype(), {matrix.depth}}));
  Refs codes;
  Refs scales;
  for (std::int64_t done = 0; done < count; done += step) {
    const std::int64_t rows = std::min(step, count - done);
    const Refs made = builder.call(
        builder.packages().get("wgk", "Quantize"),
        {some_rows(builder, matrix.w, matrix.rows, first + done, rows)}, {{"bits", matrix.bits}},
        {std::nullopt, TensorType{DType::bfloat16, {rows, matrix.blocks()}}});
    codes.push_back(made[0]);
    scales.push_back(made[1]);
  }
  return {builder.join(codes, 0), builder.join(scales, 0), builder.nothing(DType::float32)};
}

/// Each as the ports w, scales and zeros.
std::vector<Refs> parts_of(Builder& builder, const Matrix& matrix) {
  const std::uint64_t row_bytes = matrix.bits == 0
                                      ? byte_count({matrix.w.dtype(), {matrix.depth}})
                                      : matrix.blocks() * matrix.block * matrix.bits / 8;
  const std::int64_t step = rows_within(builder.binding_bytes(), row_bytes);
  std::vector<Refs> parts;
  for (std::int64_t first = 0; first < matrix.rows; first += step) {
    const std::int64_t count = std::min(step, matrix.rows - first);
    const auto rows = [&](const Ref& x, bool as_words) {
      return some_rows(builder, x, matrix.rows, first, count, as_words);
    };
    if (matrix.scales || matrix.bits == 0) {
      parts.push_back({rows(matrix.w, matrix.bits != 0), rows(matrix.scales, false),
                       rows(matrix.zeros, matrix.are_zeros_packed)});
    } else {
      // Tied embeddings are quantised once.
      const View& view = matrix.w.view;
      parts.push_back(
          builder.once(fmt::format("codes {} {} {} {} {} {}", matrix.w.op->number, matrix.w.result,
                                   to_string(view.shape) + to_string(view.strides), view.offset,
                                   matrix.bits, first),
                       [&] { return quantised(builder, matrix, first, count); }));
    }
  }
  return parts;
}

Refs project(NodeView& node, const Matrix& matrix, bool may_round) {
  constexpr std::size_t bias = 5;
  Builder& builder = node.builder;
  Ref a = node[0];
  if (a.rank() == 0 || a.shape().back() != matrix.depth || !is_real(a.dtype())) {
    fail(ErrorCode::invalid_argument, "cannot multiply {} {} by weights of depth {}",
         type_name(a.dtype()), to_string(a.shape()), matrix.depth);
  }
  const std::int64_t rows = a.view.count() / matrix.depth;
  Shape shape = a.shape();
  Values settings = matrix.settings();
  settings["rounds_rows"] = may_round && rows >= least_rounded_rows && matrix.bits >= 4 &&
                            matrix.block >= own_block && !matrix.zeros &&
                            matrix.rows * matrix.depth >= least_rounded_weights;
  Ref gain = builder.nothing(a.dtype());
  if (const Op* norm = made_by(a, "RMSNormalization");
      norm != nullptr && builder.fuses() && rows <= few_rows &&
      norm->inputs[0].dtype() == a.dtype() && norm->inputs[1].shape() == Shape{matrix.depth} &&
      norm->inputs[0].shape() == shape && norm->request.attributes.contains("epsilon")) {
    const auto axis = norm->request.attributes.find("axis");
    if (axis == norm->request.attributes.end() || axis->second == Value(-1) ||
        axis->second == Value(shape.size() - 1)) {
      a = norm->inputs[0];
      gain = norm->inputs[1];
      settings["epsilon"] = norm->request.attributes.at("epsilon");
    }
  }
  a = builder.dense(a);
  Refs outputs;
  for (const Refs& part : parts_of(builder, matrix)) {
    shape.back() = part[0].shape()[0];
    outputs.push_back(builder.add(
        {.kind = Op::Kind::linear,
         .inputs = {a, gain, part[0], part[1], part[2], builder.nothing(DType::float32)},
         .results = {{a.dtype(), shape}},
         .attributes = settings}));
  }
  const Ref y = builder.join(outputs, a.rank() - 1);
  return {node.has(bias) ? builder.map("Add", {y, builder.reshape(node[bias], {matrix.rows})}) : y};
}

Ref embed(Builder& builder, const Matrix& matrix, const Ref& ids, DType dtype) {
  TensorType type{dtype, ids.shape()};
  type.shape.push_back(matrix.depth);
  Ref sum;
  for (std::int64_t first = 0; const Refs& part : parts_of(builder, matrix)) {
    Values settings = matrix.settings();
    settings["first"] = first;
    first += part[0].shape()[0];
    settings["rows_after"] = matrix.rows - first;
    const Ref rows = builder.call(builder.packages().get("wgk", "Embedding"),
                                  {part[0], part[1], part[2], ids}, settings, {type})[0];
    sum = sum ? builder.map("Add", {sum, rows}) : rows;
  }
  return sum;
}

void check_codes(const Matrix& matrix) {
  constexpr std::int64_t most = std::int64_t{1} << 24;
  if ((matrix.bits != 2 && matrix.bits != 4 && matrix.bits != 8) || matrix.block < 16 ||
      matrix.block > most || !std::has_single_bit(static_cast<std::uint64_t>(matrix.block))) {
    fail(ErrorCode::unsupported,
         "wgk has codes of 2, 4 or 8 bits in blocks of 16, 32, 64 and so on, not {} in {}",
         matrix.bits, matrix.block);
  }
  const auto holds = [&](const Ref& x, std::int64_t width) {
    return x.view.count() == matrix.rows * width;
  };
  if (matrix.rows < 1 || matrix.rows > most || matrix.depth < 1 || matrix.depth > most ||
      matrix.w.dtype() != DType::uint8 || !is_real(matrix.scales.dtype()) ||
      !holds(matrix.w, matrix.blocks() * matrix.block * matrix.bits / 8) ||
      !holds(matrix.scales, matrix.blocks()) ||
      (matrix.zeros &&
       !holds(matrix.zeros, matrix.are_zeros_packed ? (matrix.blocks() * matrix.bits + 7) / 8
                                                    : matrix.blocks()))) {
    fail(ErrorCode::invalid_argument,
         "its codes, scales or zero points do not suit {} rows of {} in blocks of {}", matrix.rows,
         matrix.depth, matrix.block);
  }
}

Refs matmul_n_bits(NodeView& node) {
  const Ref zeros = node.has(3) ? node[3] : Ref();
  const Matrix matrix{node[1],
                      node[2],
                      zeros,
                      node.integer("N"),
                      node.integer("K"),
                      node.integer("bits", 4),
                      node.integer("block_size"),
                      zeros && zeros.dtype() == DType::uint8};
  if (node.has(4) || node.integer("weight_prepacked", 0) != 0) {
    fail(ErrorCode::unsupported, "g_idx and weight_prepacked are not supported");
  }
  check_codes(matrix);
  constexpr std::int64_t int8_accuracy = 4;
  return project(node, matrix, node.integer("accuracy_level", 0) == int8_accuracy);
}

/// 4-bit integers as packed codes. A signed one counts from the middle code.
Ref nibble_codes(Builder& builder, const Ref& x) {
  const ConstantPtr pairs = x.op->constant->nibbles;
  const auto flip = std::byte(x.dtype() == DType::int8 ? 0x88 : 0);
  const auto read = [pairs, flip](std::uint64_t first, std::span<std::byte> bytes) {
    read_bytes(*pairs, first, bytes);
    std::ranges::for_each(bytes, [&](std::byte& pair) { pair ^= flip; });
  };
  return builder.add({.kind = Op::Kind::constant,
                      .results = {pairs->type},
                      .is_fixed = true,
                      .initializer = x.op->initializer,
                      .constant = by_rows(pairs->type, read),
                      .attributes = {{"first", 0}}});
}

Refs gather_block_quantized(NodeView& node) {
  Builder& builder = node.builder;
  const Ref& data = node[0];
  const bool has_nibbles = data.op->initializer != absent && data.op->constant->nibbles;
  const std::int64_t stated_bits = node.integer("bits", 4);
  Matrix matrix{data, node[2], node.has(3) ? node[3] : Ref()};
  matrix.bits = has_nibbles ? 4 : stated_bits;
  matrix.block = node.integer("block_size", 128);
  matrix.are_zeros_packed = !has_nibbles;
  if (data.rank() != 2 || checked_axis(node.integer("gather_axis", 0), 2) != 0 ||
      checked_axis(node.integer("quantize_axis", 1), 2) != 1 || matrix.bits < 1 ||
      matrix.block < 1 || (has_nibbles && !data.is_whole())) {
    fail(ErrorCode::unsupported,
         "wgk gathers only the rows of a matrix that is quantised along them");
  }
  matrix.rows = data.shape()[0];
  matrix.depth = data.shape()[1] * (has_nibbles ? 1 : 8 / matrix.bits);
  const std::int64_t spare = (matrix.block - matrix.depth % matrix.block) % matrix.block;
  if (has_nibbles) {
    if (matrix.depth % 2 != 0) {
      fail(ErrorCode::unsupported, "rows of 4-bit integers must be of even length");
    }
    matrix.w = builder.reshape(nibble_codes(builder, data), {matrix.rows, matrix.depth / 2});
    if (data.dtype() == DType::uint8 && !matrix.zeros) {
      matrix.zeros = builder.broadcast(builder.scalar(0, DType::uint8), matrix.scales.shape());
    } else if (data.dtype() == DType::int8 && matrix.zeros) {
      matrix.zeros = builder.map(
          "Add", {builder.cast(matrix.zeros, DType::float32), builder.scalar(8, DType::float32)});
    }
  }
  // Unlike those of MatMulNBits, these rows do not end in a whole block.
  const Ref padding = builder.broadcast(builder.scalar(0, matrix.w.dtype()),
                                        {matrix.rows, spare * matrix.bits / 8});
  matrix.w = builder.concat({matrix.w, padding}, 1);
  check_codes(matrix);
  return {embed(builder, matrix, node[1], matrix.scales.dtype())};
}

Matrix float_matrix(NodeView& node, const Ref& w) {
  const std::int64_t bits = node.integer("bits", 0);
  if (w.rank() != 2 || w.view.count() == 0 || !is_real(w.dtype()) ||
      (bits != 0 && bits != 4 && bits != 8)) {
    fail(ErrorCode::invalid_argument, "{} {} is no matrix of weights", type_name(w.dtype()),
         to_string(w.shape()));
  }
  return {.w = w, .rows = w.shape()[0], .depth = w.shape()[1], .bits = bits};
}

Refs project_floats(NodeView& node) { return project(node, float_matrix(node, node[1]), true); }

Refs embed_floats(NodeView& node) {
  const DType dtype = node.integer("widen", 0) != 0 ? DType::float32 : node[1].dtype();
  return {embed(node.builder, float_matrix(node, node[1]), node[0], dtype)};
}

}  // namespace

Ref add_grouped_products(Builder& builder, Ref y, const Ref& a, const Matrix& matrix,
                         std::int64_t groups, const Ref& chosen) {
  const std::int64_t width = matrix.rows / groups;
  const std::int64_t step = rows_within(
      builder.binding_bytes(), byte_count({matrix.w.dtype(), {matrix.w.view.count() / groups}}));
  for (std::int64_t first = 0; first < groups; first += step) {
    const auto part = [&](const Ref& x, bool as_words) {
      return some_rows(builder, x, matrix.rows, first * width,
                       std::min(step, groups - first) * width, as_words);
    };
    Values settings = matrix.settings();
    settings["first"] = first;
    y = builder.call(builder.packages().get("wgk", "GroupedLinear"),
                     {part(matrix.w, matrix.bits != 0), part(matrix.scales, false),
                      part(matrix.zeros, matrix.are_zeros_packed), a, chosen, y},
                     settings)[0];
  }
  return y;
}

// Project has the inputs of MatMulNBits, with floats for the codes. Embed has ids, and the same
// floats. Either quantises them if it has `bits`.
Rules matrix_rules() {
  return {{"com.microsoft.MatMulNBits", matmul_n_bits},
          {"com.microsoft.GatherBlockQuantized", gather_block_quantized},
          {"wgk.decoder.Project", project_floats},
          {"wgk.decoder.Embed", embed_floats}};
}

}  // namespace wgk::graph
