#include "bench/workload.hpp"

#include <algorithm>

#include "plan/planner.hpp"

namespace wgk::bench {
namespace {

bool is_cached(const Job& job, const plan::Port& port) {
  return port.is_input && !job.given.contains(port.name) &&
         InputCache::serves(port, job.spec.inputs.at(port.name).data);
}

}  // namespace

HostData make_host_data(const plan::Planner& planner, const Job& job, InputCache& cache,
                        bool check) {
  HostData host;
  for (const auto& [name, read] : job.given) {
    host.inputs[name] = read();
  }
  testing::Case rest = job.spec;
  for (const plan::Port& port : planner.ports(testing::request_for(planner, job.spec))) {
    if (is_cached(job, port) && check) {
      host.inputs[port.name] = cache.on_host(port, job.spec.inputs.at(port.name).data);
    }
    if (is_cached(job, port) || job.given.contains(port.name)) {
      rest.inputs.erase(port.name);
    }
  }
  host.inputs.merge(testing::make_inputs(planner, rest));
  if (check) {
    host.expectation = testing::expectation_for(planner, job.spec, host.inputs);
  }
  return host;
}

Workload::Workload(const Device& device, const Kernel& kernel, const Job& job, HostData host,
                   InputCache& cache)
    : kernel_(kernel),
      device_(device),
      request_(testing::request_for(planner(), job.spec)),
      ports_(planner().ports(request_)),
      host_(std::move(host)) {
  for (const plan::Port& port : ports_) {
    if (is_cached(job, port)) {
      inputs_[port.name] = cache.on_device(port, job.spec.inputs.at(port.name).data);
    } else if (port.is_input) {
      inputs_[port.name] = device_.upload(host_.inputs.at(port.name), plan::storage_of(port));
    }
  }
}

plan::Request Workload::request(const api::Choice& choice) const {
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

std::optional<double> Workload::flops() const {
  const auto* derive = package::find_named(planner().package().manifest().derives, "flops");
  return derive == nullptr ? std::nullopt
                           : std::optional(planner().derived_number(request_, *derive));
}

void Workload::renew_outputs() {
  outputs_.clear();
  for (const plan::Port& port : ports_) {
    if (!port.is_input) {
      outputs_[port.name] =
          device_.allocate(port.type.dtype, port.type.shape, plan::storage_of(port));
    }
  }
}

PreparedCall Workload::prepare(const api::Choice& choice) const {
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
    testing::Expected expected = testing::expect_about(tensor);
    if (expected.approximate) {
      // Variants sum in other orders. The median would be 0 after a Relu.
      expected.tolerance.absolute +=
          testing::cancellation_allowance(tensor.dtype) * testing::magnitude_at(expected, 0.75);
    }
    host_.expectation.outputs.try_emplace(name, std::move(expected));
  }
}

}  // namespace wgk::bench
