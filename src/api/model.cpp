#include "wgk/model.hpp"

#include "api/blocking.hpp"
#include "runtime/model_state.hpp"

namespace wgk {

using runtime::Access;

Model::Model(const Device& device, const ModelFile& file)
    : file_(file),
      state_(std::make_shared<runtime::ModelState>(Access::context(device), Access::state(file))) {}

Device Model::device() const { return Access::make<Device>(state_->context()); }

Tensors Model::run(const Tensors& inputs) const {
  api::Locked device(*state_->context());
  return device.wait(state_->run(inputs));
}

PreparedCall Model::prepare(const Tensors& inputs) const {
  api::Locked device(*state_->context());
  return Access::make<PreparedCall>(device.wait(state_->prepare(inputs)));
}

}  // namespace wgk
