// Fourier transforms, and the windows and filters that go with them.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "core/fail.hpp"
#include "graph/host.hpp"
#include "graph/rules.hpp"

namespace wgk::graph {
namespace {

// Sixteen times as much must fit int32.
constexpr std::int64_t max_signal_length = 1 << 26;
// A thread loops over a stage's radix.
constexpr std::int64_t max_prime_factor = 32768;
constexpr std::int64_t usual_radix = 25;

std::int64_t checked_length(std::int64_t length, std::string_view name,
                            std::int64_t most = max_signal_length) {
  if (length < 1 || length > most) {
    fail(ErrorCode::invalid_argument, "{} is {}, but must be from 1 to {}", name, length, most);
  }
  return length;
}

/// Of `steps / period` turns. Integers fold the angle, so 0 and 1 are exact, as is the symmetry.
Term cosine_of_turns(const Term& steps, std::int64_t period) {
  const auto n = static_cast<double>(period);
  const Term folded = (steps("Mod", n) * 2.0 - n)("Abs") * 2.0 - n;
  return (folded.to(DType::float32) * (std::numbers::pi / 2 / n))("Sin");
}

/// The largest factor up to the usual radix, or else the least above it.
std::int64_t radix_of(std::int64_t length) {
  std::int64_t radix = std::min(length, usual_radix);
  while (radix > 1 && length % radix != 0) {
    --radix;
  }
  for (std::int64_t factor = usual_radix; radix == 1 && length > 1; ++factor) {
    if (factor > max_prime_factor) {
      fail(ErrorCode::unsupported, "the length has a prime factor above {}", max_prime_factor);
    }
    radix = length % factor == 0 ? factor : 1;
  }
  return radix;
}

/// Of [..., length, 1 or 2] in float32, unscaled. It gives the first `kept` frequencies.
Term fourier(const Term& signal, bool is_inverse, std::int64_t kept) {
  Builder& builder = signal.builder();
  Shape shape = signal.shape();
  const std::int64_t n = shape[shape.size() - 2];
  const std::int64_t parts = checked_length(shape.back(), "the last axis", 2);
  // A sine is a cosine that is a quarter of a turn away.
  const Term quarters = iota(builder, n, DType::int32).reshaped({n, 1}) * 4.0 +
                        builder.integers({0, is_inverse ? 3 * n : n}, {2}, DType::int32);
  const Term roots = cosine_of_turns(quarters, 4 * n);
  Term x = signal.reshaped({signal.view.count() / n / parts, n, parts});
  for (std::int64_t done = 1; done < n || x.shape()[2] == 1;) {
    const std::int64_t radix = radix_of(n / done);
    x = call_own(builder, "Fourier", {x, roots},
                 {{"done", done}, {"radix", radix}, {"kept", done * radix == n ? kept : n}});
    done *= radix;
  }
  shape[shape.size() - 2] = kept;
  shape.back() = 2;
  return x.reshaped(shape);
}

/// Cut, or padded with zeros.
Term with_length(const Term& x, std::size_t axis, std::int64_t length) {
  Ints pads(2 * x.rank());
  pads[x.rank() + axis] = std::max<std::int64_t>(length - x.shape()[axis], 0);
  return x.padded(pads, 0.0).sliced(axis, 0, length);
}

Refs dft(NodeView& node) {
  Builder& builder = node.builder;
  const std::size_t rank = node[0].rank();
  const std::size_t axis = checked_axis(
      node.has(2) ? node.number(2) : node.integer("axis", node.node.opset < 20 ? 1 : -2), rank);
  if (axis + 1 == rank) {
    fail(ErrorCode::invalid_argument, "the last axis holds the parts of a complex number");
  }
  const std::size_t last = rank - 2;
  const bool is_inverse = node.integer("inverse", 0) != 0;
  const bool is_halved = node.integer("onesided", 0) != 0;
  const bool gives_reals = is_inverse && is_halved;
  Term x = node.term(0).widened().moved(axis, last);
  const std::int64_t usual = gives_reals ? 2 * (x.shape()[last] - 1) : x.shape()[last];
  const std::int64_t n = checked_length(node.has(1) ? node.number(1) : usual, "dft_length");
  x = with_length(x, last, gives_reals ? n / 2 + 1 : n);
  if (gives_reals) {
    // The other half is the conjugate, backwards.
    const Term signs(builder, builder.integers({1, -1}, {2}, x.dtype()));
    const Term mirrored = x.sliced(last, (n - 1) / 2, (n - 1) / 2, -1) *
                          signs.sliced(0, 0, std::min<std::int64_t>(x.shape().back(), 2));
    x = {builder, builder.concat({x, mirrored}, last)};
  }
  Term y = fourier(x, is_inverse, is_halved && !is_inverse ? n / 2 + 1 : n);
  y = gives_reals ? y.sliced(last + 1, 0, 1) : y;
  return {(is_inverse ? y / static_cast<double>(n) : y).to(node[0].dtype()).moved(last, axis)};
}

Refs stft(NodeView& node) {
  // PyTorch's exporters leave out the last axis of a real signal.
  const Shape& given = node[0].shape();
  const Term signal = given.size() == 2 ? node.term(0).reshaped({given[0], given[1], 1})
                                        : node.shaped(0, {-1, -1, -1});
  const std::int64_t usual = node.has(2) ? node[2].view.count() : given[1];
  const std::int64_t n = checked_length(node.has(3) ? node.number(3) : usual, "frame_length",
                                        std::min(given[1], max_signal_length));
  const std::int64_t step = checked_length(node.number(1), "frame_step", INT64_MAX);
  Term frames = signal.sliced(1, 0, (given[1] - n) / step + 1, step);
  frames.view.shape.insert(frames.view.shape.begin() + 2, n);
  frames.view.strides.insert(frames.view.strides.begin() + 2, n == 1 ? 0 : signal.view.strides[1]);
  frames = frames.widened();
  frames = node.has(2) ? frames * node.shaped(2, {n}).widened().reshaped({n, 1}) : frames;
  return {
      fourier(frames, false, node.integer("onesided", 1) != 0 ? n / 2 + 1 : n).to(signal.dtype())};
}

Refs cosine_window(NodeView& node) {
  const std::int64_t size = checked_length(node.number(0), "size");
  const std::int64_t period = node.integer("periodic", 1) != 0 ? size : size - 1;
  const Term steps = iota(node.builder, size, DType::int32);
  // A symmetric window of one element is its middle.
  const Term first = period == 0 ? cosine_of_turns(steps + 1.0, 2) : cosine_of_turns(steps, period);
  Term y = first * -0.5 + 0.5;
  if (node.node.op == "BlackmanWindow") {
    y = y * (first * -0.32 + 0.68);
  } else if (node.node.op == "HammingWindow") {
    const double alpha = node.node.opset < 29 ? 25.0 / 46 : 0.54;
    y = first * -node.real("beta", 1 - alpha) + node.real("alpha", alpha);
  }
  return {y.to(node.type("output_datatype", DType::float32))};
}

// Each filter is a triangle whose corners lie on whole bins.
Refs mel_weight_matrix(NodeView& node) {
  const std::int64_t filters = checked_length(node.number(0), "num_mel_bins", 1 << 16);
  const std::int64_t n = checked_length(node.number(1), "dft_length");
  const auto rate = static_cast<double>(checked_length(node.number(2), "sample_rate", INT64_MAX));
  const auto mel = [&](std::size_t input) {
    return std::log(1 + reals_of(node.builder.reshape(node.known(input), {}))[0] / 700);
  };
  const double low = mel(3);
  const double step = (mel(4) - low) / static_cast<double>(filters + 2);
  std::vector<double> bins(static_cast<std::size_t>(filters + 2));
  for (std::size_t index = 0; index < bins.size(); ++index) {
    const double hertz = 700 * (std::exp(low + step * static_cast<double>(index)) - 1);
    bins[index] = std::floor(static_cast<double>(n + 1) * hertz / rate);
  }
  const bool is_sound = low >= 0 && step >= 0 && bins.back() <= static_cast<double>(n);
  if (!is_sound) {
    fail(ErrorCode::invalid_argument, "the edges must rise from 0, and lie within the spectrum");
  }
  const Term corners(node.builder,
                     node.builder.constant(from_reals({DType::float32, {filters + 2}}, bins)));
  const Term left = corners.sliced(0, 0, filters);
  const Term peak = corners.sliced(0, 1, filters);
  const Term right = corners.sliced(0, 2, filters);
  const Term bin = iota(node.builder, n / 2 + 1, DType::float32).reshaped({n / 2 + 1, 1});
  const Term rising = (bin - left) / (peak - left)("Max", 1.0);
  const Term falling = (right - bin) / (right - peak)("Max", 1.0);
  return {rising("Min", falling)("Max", bin("Equal", peak).to(DType::float32))
              .to(node.type("output_datatype", DType::float32))};
}

}  // namespace

Rules signal_rules() {
  return {{"BlackmanWindow", cosine_window},      {"DFT", dft},
          {"HammingWindow", cosine_window},       {"HannWindow", cosine_window},
          {"MelWeightMatrix", mel_weight_matrix}, {"STFT", stft}};
}

}  // namespace wgk::graph
