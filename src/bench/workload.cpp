#include "bench/workload.hpp"

#include <algorithm>

#include "core/elements.hpp"
#include "plan/planner.hpp"

namespace wgk::bench {
namespace {

testing::HostTensors make_inputs(const plan::Planner& planner, const Job& job) {
  testing::HostTensors inputs = testing::make_inputs(planner, job.spec);
  for (const auto& [name, tensor] : job.given) {
    inputs[name] = tensor;
  }
  return inputs;
}

testing::Expected expect_about(const HostTensor& tensor) {
  testing::Expected expected{.type = {tensor.dtype, tensor.shape}};
  if (!is_float(tensor.dtype)) {
    expected.exact = tensor;
    return expected;
  }
  const auto wide = std::make_shared<HostTensor>(cast(tensor, DType::float32));
  expected.approximate = {wide, elements<float>(*wide).data()};
  expected.tolerance = testing::default_tolerance(tensor.dtype);
  return expected;
}

}  // namespace

HostData make_host_data(const plan::Planner& planner, const Job& job) {
  HostData host{.inputs = make_inputs(planner, job)};
  host.expectation = testing::expectation_for(planner, job.spec, host.inputs);
  return host;
}

Workload::Workload(Device device, Kernel kernel, const Job& job, HostData host, InputCache& cache)
    : kernel_(std::move(kernel)),
      device_(std::move(device)),
      request_(testing::request_for(planner(), job.spec)),
      ports_(planner().ports(request_)),
      host_(std::move(host)) {
  upload_inputs(job, cache);
}

void Workload::upload_inputs(const Job& job, InputCache& cache) {
  for (const plan::Port& port : ports_) {
    if (!port.is_input) {
      continue;
    }
    const testing::Data& data = job.spec.inputs.at(port.name).data;
    const bool generated = !job.given.contains(port.name);
    Tensor& tensor = inputs_[port.name] = generated ? cache.find(port, data) : Tensor();
    if (tensor) {
      continue;
    }
    if (host_.inputs.empty()) {
      host_.inputs = make_inputs(planner(), job);
    }
    tensor = device_.upload(host_.inputs.at(port.name), gpu::storage_of(port));
    if (generated) {
      cache.add(port, data, tensor);
    }
  }
}

plan::Request Workload::request(const gpu::Choice& choice) const {
  plan::Request request = request_;
  request.variant = choice.variant;
  for (const auto& [name, value] : choice.tunables) {
    request.tunables[name] = value;
  }
  return request;
}

std::uint64_t Workload::bytes() const {
  std::uint64_t total = 0;
  for (const plan::Port& port : ports_) {
    total += port.is_input && port.is_output ? 2 * port.bytes : port.bytes;
  }
  return total;
}

void Workload::renew_outputs() {
  outputs_.clear();
  for (const plan::Port& port : ports_) {
    if (!port.is_input) {
      outputs_[port.name] =
          device_.allocate(port.type.dtype, port.type.shape, gpu::storage_of(port));
    }
  }
}

PreparedCall Workload::prepare(const gpu::Choice& choice) const {
  return kernel_.prepare({.inputs = inputs_,
                          .attributes = request_.attributes,
                          .arguments = request_.arguments,
                          .outputs = outputs_,
                          .tunables = request(choice).tunables,
                          .variant = choice.variant});
}

testing::HostTensors Workload::results(const PreparedCall& call) const {
  // Timing has applied an in-place operator to its own results many times over.
  bool in_place = false;
  for (const plan::Port& port : ports_) {
    if (port.is_input && port.is_output) {
      inputs_.at(port.name).write(host_.inputs.at(port.name));
      in_place = true;
    }
  }
  if (in_place) {
    call.enqueue();
  }
  testing::HostTensors results;
  for (const auto& [name, tensor] : call.outputs()) {
    results[name] = tensor.to_host();
  }
  return results;
}

std::optional<std::string> Workload::mismatch(const PreparedCall& call) const {
  return testing::first_mismatch(host_.expectation, results(call));
}

void Workload::trust(const PreparedCall& call) {
  if (host_.expectation.outputs.size() >= call.outputs().size()) {
    return;
  }
  for (const auto& [name, tensor] : results(call)) {
    host_.expectation.outputs.try_emplace(name, expect_about(tensor));
  }
}

}  // namespace wgk::bench
