#include "testing/random_case.hpp"

#include <algorithm>
#include <map>

#include "core/elements.hpp"
#include "testing/random.hpp"
#include "testing/reference.hpp"
#include "testing/reference/requests.hpp"

namespace wgk::testing {
namespace {

using package::Manifest;

constexpr int most_attempts = 16;

DeviceInfo with_every_type() {
  DeviceInfo device = DeviceInfo::baseline();
  device.features.emplace("shader-f16");
  return device;
}

/// Whether an input holds indices, counts or the like, which only the case's author can get right.
/// It is one that takes only integers, and does not pass its type on to an output.
bool steers(const Manifest& manifest, const std::string& name) {
  const package::Port& port = *package::find_named(manifest.inputs, name);
  const auto takes = [&](DType dtype) { return accepts(manifest, port, dtype); };
  return !takes(DType::float32) && !takes(DType::float16) && !takes(DType::boolean) &&
         (port.dtype || std::ranges::count(manifest.outputs, port.type_variable,
                                           &package::Port::type_variable) == 0);
}

void vary_types(const Manifest& manifest, Dice& dice, Case& test) {
  if (test.attributes.contains("steps")) {
    return;  // They are written for the types at hand.
  }
  for (const package::TypeVariable& variable : manifest.type_variables) {
    const DType dtype = variable.allowed[dice.index(variable.allowed.size())];
    for (auto& [name, input] : test.inputs) {
      if (package::find_named(manifest.inputs, name)->type_variable == variable.name &&
          !steers(manifest, name)) {
        input.type.dtype = dtype;
      }
    }
  }
}

/// Equal lengths stay equal and 1 stays 1, which keeps broadcasts and contractions legal. Beside an
/// input that steers, lengths only grow, so that its indices stay in range.
void vary_lengths(const Manifest& manifest, Dice& dice, std::int64_t most_elements, Case& test) {
  if (std::ranges::any_of(test.outputs,
                          [](const auto& it) { return it.second.shape.has_value(); })) {
    return;  // Only the case's author knows how that shape follows from the inputs'.
  }
  std::map<std::int64_t, std::int64_t> changed{{0, 0}, {1, 1}};
  bool is_steered = false;
  std::int64_t largest = 1;
  for (const auto& [name, input] : test.inputs) {
    largest = std::max(largest, element_count(input.type.shape));
    if (steers(manifest, name)) {
      is_steered = true;
      for (const std::int64_t length : input.type.shape) {
        changed[length] = length;
      }
    }
  }
  std::int64_t room = std::max<std::int64_t>(1, most_elements / largest);
  for (auto& [name, input] : test.inputs) {
    for (std::int64_t& length : input.type.shape) {
      if (!changed.contains(length)) {
        const std::int64_t drawn = dice.one_in(4) ? length : dice.length(length * room);
        changed[length] = is_steered ? std::max(drawn, length) : drawn;
        room = std::max<std::int64_t>(1, room * length / changed[length]);
      }
      length = changed[length];
    }
  }
}

void vary_attributes(const Manifest& manifest, Dice& dice, Case& test) {
  // Indices may be in range only for a mode that the case states.
  const bool is_steered =
      std::ranges::any_of(test.inputs, [&](const auto& it) { return steers(manifest, it.first); });
  for (const package::Attribute& attribute : manifest.attributes) {
    if (!attribute.allowed.empty() && dice.one_in(2) &&
        !(is_steered && test.attributes.contains(attribute.name))) {
      test.attributes[attribute.name] = attribute.allowed[dice.index(attribute.allowed.size())];
    }
  }
}

/// The case without its answers, nor what the manifest infers.
Case as_model(const Manifest& manifest, Case test) {
  for (auto& [name, output] : test.outputs) {
    const package::Port* port = package::find_named(manifest.outputs, name);
    const bool is_inferred = port != nullptr && port->shape;
    output = is_inferred ? CaseOutput{} : CaseOutput{output.dtype, output.shape};
  }
  test.tunables.clear();
  return test;
}

}  // namespace

RandomCases::RandomCases(const package::PackagePtr& package)
    : planner_(package, with_every_type()) {
  for (Case& test : cases_of(*package, package::CaseFile::tests).cases) {
    if (!test.tunables.empty()) {
      tunables_.push_back(test.tunables);
    }
    if (has_reference(package->id()) || test.refusal || test.unreadable ||
        test.skip_gpu != SkipGpu::no) {
      continue;
    }
    if (Case model = as_model(package->manifest(), std::move(test)); is_legal(model, INT64_MAX)) {
      models_.push_back(std::move(model));
    }
  }
  tunables_.resize(std::max<std::size_t>(2 * tunables_.size(), 1));
}

bool RandomCases::empty() const {
  return models_.empty() && !has_reference(planner_.package().id());
}

bool RandomCases::is_legal(const Case& test, std::int64_t most_elements) const {
  try {
    return std::ranges::all_of(
        planner_.plan(request_for(planner_, test)).ports,
        [&](const plan::Port& port) { return element_count(port.type.shape) <= most_elements; });
  } catch (const Error&) {
    return false;
  }
}

Case RandomCases::request(std::uint64_t seed, std::int64_t most_size_bits) const {
  const Manifest& manifest = planner_.package().manifest();
  if (has_reference(manifest.id)) {
    return reference_request(manifest, seed, most_size_bits);
  }
  Dice dice(seed);
  Case test = models_.at(dice.index(std::max<std::size_t>(models_.size(), 1)));
  const std::int64_t most_elements = std::int64_t{1} << most_size_bits;
  // Each kind of change has its own attempts, so that one which never fits does not stop the rest.
  const auto attempt = [&](const auto& change) {
    for (int turn = 0; turn < most_attempts; ++turn) {
      Case changed = test;
      change(changed);
      if (is_legal(changed, most_elements)) {
        test = std::move(changed);
        return;
      }
    }
  };
  attempt([&](Case& it) {
    vary_lengths(manifest, dice, std::int64_t{1} << dice.between(4, most_size_bits), it);
  });
  attempt([&](Case& it) { vary_types(manifest, dice, it); });
  attempt([&](Case& it) { vary_attributes(manifest, dice, it); });
  return test;
}

Case RandomCases::with_data(Case test, std::uint64_t seed) const {
  const Manifest& manifest = planner_.package().manifest();
  if (has_reference(manifest.id)) {
    add_reference_data(manifest, seed, test);
    return test;
  }
  // Mild values, on which variants that add in different orders still agree.
  const Data positive{.kind = Data::Kind::uniform, .min = Number{0.125}, .max = Number{2}};
  const Data whole{.kind = Data::Kind::randint, .min = Number{-100}, .max = Number{100}};
  Dice dice(seed);
  for (auto& [name, input] : test.inputs) {
    if (!steers(manifest, name)) {
      input.data = is_float(input.type.dtype) ? dice.pick({Data{}, Data{}, positive}) : whole;
      input.data.seed = dice.bits();
    }
  }
  return test;
}

Values RandomCases::tunables(std::uint64_t draw) const {
  return tunables_[draw % tunables_.size()];
}

}  // namespace wgk::testing
