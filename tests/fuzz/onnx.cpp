// Reads a model, and plans it at the shapes that it declares.
#include <span>

#include "api/internal.hpp"
#include "compile/schedule.hpp"
#include "fuzz/target.hpp"
#include "wgk/model.hpp"

void wgk::fuzz::consume(std::string_view input) {
  constexpr std::int64_t free_length = 2;
  const ModelFile file = ModelFile::from_bytes(std::as_bytes(std::span{input}));
  api::HostTensors inputs;
  for (const ModelPort& port : file.inputs()) {
    HostTensor& tensor = inputs[port.name];
    tensor.dtype = port.dtype.value_or(DType::float32);
    for (const auto& dimension : port.shape.value_or(std::vector<ModelPort::Dimension>())) {
      tensor.shape.push_back(dimension.size.value_or(free_length));
    }
  }
  api::schedule_of(file, inputs, DeviceInfo::baseline());
}
