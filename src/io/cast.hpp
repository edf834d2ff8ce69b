#pragma once

#include <optional>

#include "io/source.hpp"

namespace wgk::io {

/// Converts the elements of `raw`, which are of type `from`, or float64 if that is nothing. A float
/// type takes the nearest value, and refuses one past its range. Other types must hold it exactly.
HostTensor checked_cast(const Source& source, const HostTensor& raw, std::optional<DType> from,
                        DType to);

}  // namespace wgk::io
