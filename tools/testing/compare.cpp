#include "testing/compare.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <mutex>

#include "core/elements.hpp"
#include "testing/layout.hpp"
#include "testing/parallel.hpp"

namespace wgk::testing {
namespace {

constexpr double bfloat16_factor = 8;  // It has three bits fewer than float16.

struct Mismatches {
  std::size_t count = 0;
  std::size_t first = std::numeric_limits<std::size_t>::max();

  void add(std::size_t index, std::size_t more = 1) {
    count += more;
    first = std::min(first, index);
  }
};

double allowed_error(const Expected& expected, std::size_t index) {
  return expected.tolerance.absolute + (expected.allowance ? expected.allowance.get()[index] : 0) +
         (expected.tolerance.relative * std::abs(expected.approximate.get()[index]));
}

/// What the plain test of distance fails, though it is right.
template <class T>
bool right_after_rounding(double got, const Expected& expected, std::size_t index) {
  const double wanted = expected.approximate.get()[index];
  if (expected.allowance && std::isinf(expected.allowance.get()[index])) {
    return true;
  }
  if (!std::isfinite(wanted)) {
    return got == wanted || (std::isnan(got) && std::isnan(wanted));
  }
  const double allowed = allowed_error(expected, index);
  if (std::isinf(got)) {
    return got == to_double(from_double<T>(wanted + std::copysign(allowed, got)));
  }
  return std::abs(got - to_double(from_double<T>(wanted))) <= allowed;
}

Mismatches approximate_mismatches(const Expected& expected, const HostTensor& got,
                                  std::size_t begin, std::size_t end) {
  Mismatches found;
  visit_dtype(got.dtype, [&]<class T>(T) {
    const T* values = elements<T>(got).data();
    const float* wanted = expected.approximate.get();
    for (std::size_t i = begin; i < end; ++i) {
      const double value = to_double(values[i]);
      const bool near =
          std::isfinite(wanted[i]) && std::abs(value - wanted[i]) <= allowed_error(expected, i);
      if (!near && !right_after_rounding<T>(value, expected, i)) {
        found.add(i);
      }
    }
  });
  return found;
}

Mismatches exact_mismatches(const HostTensor& wanted, const HostTensor& got, std::size_t begin,
                            std::size_t end) {
  const std::size_t size = size_of(got.dtype);
  const auto differ = [&](std::size_t first, std::size_t count) {
    return std::memcmp(&wanted.bytes[first * size], &got.bytes[first * size], count * size) != 0;
  };
  Mismatches found;
  if (differ(begin, end - begin)) {
    for (std::size_t i = begin; i < end; ++i) {
      if (differ(i, 1)) {
        found.add(i);
      }
    }
  }
  return found;
}

Shape coordinates(std::size_t index, const Shape& shape) {
  Shape result(shape.size());
  auto rest = static_cast<std::int64_t>(index);
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    result[axis] = rest % shape[axis];
    rest /= shape[axis];
  }
  return result;
}

std::string wanted_text(const Expected& expected, const HostTensor& got, std::size_t index) {
  if (expected.exact) {
    const std::string text = element_text(*expected.exact, index);
    return text == element_text(got, index) ? text + " with other bits" : text;
  }
  const float wanted = expected.approximate.get()[index];
  return std::isfinite(wanted)
             ? fmt::format("{} within {:.2g}", wanted, allowed_error(expected, index))
             : fmt::format("{}", wanted);
}

std::optional<std::string> compare(std::string_view name, const Expected& expected,
                                   const HostTensor& got) {
  if (got.dtype != expected.type.dtype || got.shape != expected.type.shape) {
    return fmt::format("{} is {} {}, wanted {} {}", name, to_string(got.dtype),
                       to_string(got.shape), to_string(expected.type.dtype),
                       to_string(expected.type.shape));
  }
  Mismatches all;
  std::mutex mutex;
  parallel_ranges(count_of(got.shape), task_elements, [&](std::size_t begin, std::size_t end) {
    const Mismatches found = expected.exact ? exact_mismatches(*expected.exact, got, begin, end)
                                            : approximate_mismatches(expected, got, begin, end);
    const std::scoped_lock lock(mutex);
    all.add(found.first, found.count);
  });
  if (all.count == 0) {
    return std::nullopt;
  }
  return fmt::format("{}{} is {}, wanted {} ({} of {} elements wrong)", name,
                     got.shape.empty() ? "" : to_string(coordinates(all.first, got.shape)),
                     element_text(got, all.first), wanted_text(expected, got, all.first), all.count,
                     count_of(got.shape));
}

/// `tensor` with each line rearranged so that the same line of `indices` would ascend.
HostTensor in_index_order(const HostTensor& tensor, const HostTensor& indices, std::size_t axis) {
  HostTensor result = tensor;
  const Lines lines(tensor.shape, axis);
  const std::size_t size = size_of(tensor.dtype);
  const std::size_t step = ceil_div(task_elements, lines.length + 1);
  parallel_ranges(lines.count(), step, [&](std::size_t begin, std::size_t end) {
    std::vector<std::pair<double, std::size_t>> order(lines.length);
    for (std::size_t line = begin; line < end; ++line) {
      for (std::size_t i = 0; i < order.size(); ++i) {
        order[i] = {element_as_double(indices, lines.at(line, i)), lines.at(line, i)};
      }
      std::sort(order.begin(), order.end());
      for (std::size_t i = 0; i < order.size(); ++i) {
        std::memcpy(&result.bytes[lines.at(line, i) * size], &tensor.bytes[order[i].second * size],
                    size);
      }
    }
  });
  return result;
}

std::optional<std::string> compare_in_any_order(const Expectation& expectation,
                                                const HostTensors& got, std::string_view name) {
  const Expected& expected = expectation.outputs.find(name)->second;
  const HostTensor& tensor = got.find(name)->second;
  const HostTensor& wanted_indices = *expectation.outputs.at("indices").exact;
  const auto indices = got.find("indices");
  if (indices == got.end() || indices->second.shape != wanted_indices.shape ||
      is_float(indices->second.dtype) || tensor.shape != wanted_indices.shape) {
    return compare(name, expected, tensor);
  }
  const std::size_t axis = *expectation.unordered_axis;
  return compare(fmt::format("ordered by index, {}", name),
                 {expected.type, in_index_order(*expected.exact, wanted_indices, axis)},
                 in_index_order(tensor, indices->second, axis));
}

}  // namespace

Tolerance default_tolerance(DType dtype) {
  // Arithmetic may flush what lies below the smallest normal float32.
  constexpr double flushed = std::numeric_limits<float>::min();
  constexpr double float16_step = 0x1p-24;
  switch (dtype) {
    case DType::float32:
      return {flushed, 1e-4};
    case DType::float16:
      return {float16_step, 3e-3};
    case DType::bfloat16:
      return {flushed, bfloat16_factor * 3e-3};
    default:
      return {};
  }
}

double cancellation_allowance(DType dtype) {
  if (dtype == DType::float32) {
    return 1e-4;
  }
  return dtype == DType::bfloat16 ? bfloat16_factor * 8e-3 : 8e-3;
}

Expected expect_about(const HostTensor& tensor) {
  Expected expected{.type = {tensor.dtype, tensor.shape}};
  if (!is_float(tensor.dtype)) {
    expected.exact = tensor;
    return expected;
  }
  const auto wide = std::make_shared<HostTensor>(cast(tensor, DType::float32));
  expected.approximate = {wide, elements<float>(*wide).data()};
  expected.tolerance = default_tolerance(tensor.dtype);
  return expected;
}

double magnitude_at(const Expected& expected, double quantile) {
  std::vector<float> magnitudes;
  for (const float value : std::span(expected.approximate.get(), count_of(expected.type.shape))) {
    if (std::isfinite(value)) {
      magnitudes.push_back(std::abs(value));
    }
  }
  const auto place = magnitudes.begin() +
                     static_cast<std::ptrdiff_t>(quantile * static_cast<double>(magnitudes.size()));
  std::ranges::nth_element(magnitudes, place);
  return magnitudes.empty() ? 0 : *place;
}

std::optional<std::string> first_mismatch(const Expectation& expectation, const HostTensors& got) {
  for (const auto& [name, expected] : expectation.outputs) {
    const auto tensor = got.find(name);
    if (tensor == got.end()) {
      continue;
    }
    auto mismatch = expectation.unordered_axis ? compare_in_any_order(expectation, got, name)
                                               : compare(name, expected, tensor->second);
    if (mismatch) {
      return mismatch;
    }
  }
  return std::nullopt;
}

}  // namespace wgk::testing
