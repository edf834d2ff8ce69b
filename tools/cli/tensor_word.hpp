#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "io/tensor_file.hpp"
#include "plan/plan.hpp"

// The ways in which a word of the command line gives a tensor.
namespace wgk::cli {

bool is_file(std::string_view text);
/// TYPE:AxB, where no dimensions make a scalar.
plan::TensorType parse_tensor_type(std::string_view text);
/// The type, if the word is random:TYPE:AxB.
std::optional<plan::TensorType> random_type(std::string_view text);
/// A file, a tensor in a file, or a list. A list that states no type has `listed`, unless it is
/// cast.
HostTensor read_tensor(std::string_view text, const io::ReadOptions& options,
                       DType listed = DType::float32);

/// The arrays of a NumPy .npz file, each as the bytes of its .npy file.
std::map<std::string, std::string> read_npz(const std::string& path);

}  // namespace wgk::cli
