// Holds the planner to geometry.txt, so that a change to a kernel's choices shows as a diff.
// WGK_UPDATE_GEOMETRY=1 rewrites the file's answers, and fills them in for new requests.
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "package/catalog.hpp"
#include "plan/fixture.hpp"
#include "plan/workgroup_usage.hpp"

namespace wgk::plan::test {
namespace {

constexpr const char* table_path = WGK_SOURCE_DIR "/tests/plan/geometry.txt";

DeviceInfo with_subgroups(std::uint32_t lanes, std::uint64_t memory) {
  DeviceInfo device = device_with({"shader-f16", "subgroups"});
  device.backend = "vulkan";
  device.wgsl_features.insert("subgroup_id");
  device.subgroup_min_size = device.subgroup_max_size = lanes;
  device.limits["maxComputeInvocationsPerWorkgroup"] = 1024;
  device.limits["maxComputeWorkgroupSizeX"] = 1024;
  device.limits["maxComputeWorkgroupStorageSize"] = memory;
  return device;
}

std::vector<DeviceInfo> table_devices() {
  DeviceInfo h100 = with_subgroups(32, 49152);
  h100.vendor = "nvidia";
  DeviceInfo lavapipe = with_subgroups(8, 32768);
  lavapipe.is_software = true;
  std::vector devices{h100, DeviceInfo::baseline(), lavapipe};
  // Else the last two would refuse most benchmark shapes.
  for (DeviceInfo& device : devices) {
    device.limits["maxStorageBufferBindingSize"] = device.limits["maxBufferSize"] = 0x7ffffffc;
  }
  return devices;
}

// "[2,3]"
Shape numbers_in(const std::string& text) {
  Shape numbers;
  std::istringstream stream(text);
  char separator = 0;
  for (std::int64_t number = 0; stream >> separator >> number;) {
    numbers.push_back(number);
  }
  return numbers;
}

// "x=float32[2,3] axes=[0] k=1"
Request read_request(std::istream& words) {
  Request request;
  for (std::string word; words >> word;) {
    const std::string name = word.substr(0, word.find('='));
    const std::string value = word.substr(name.size() + 1);
    const std::size_t list = value.find('[');
    if (list == std::string::npos) {
      (name == "k" ? request.arguments : request.attributes)[name] = std::stoi(value);
    } else if (list == 0) {
      request.attributes[name] = numbers_in(value);
    } else {
      const std::optional<DType> dtype = parse_dtype(value.substr(0, list));
      REQUIRE_MESSAGE(dtype.has_value(), word);
      request.inputs[name] = {dtype.value_or(DType::float32), numbers_in(value.substr(list))};
    }
  }
  return request;
}

// FNV-1a, by the word.
std::uint32_t hash_of_uniforms(const Plan& plan) {
  std::uint32_t hash = 0x811c9dc5;
  for (const Pass& pass : plan.passes) {
    for (const Binding& binding : pass.bindings) {
      for (const std::uint32_t word : binding.words) {
        hash = (hash ^ word) * 0x01000193;
      }
    }
  }
  return (hash >> 16U) ^ (hash & 0xffffU);
}

std::string geometry_of(const Plan& plan) {
  std::string text = plan.variant;
  for (const Pass& pass : plan.passes) {
    std::vector counts(pass.workgroups.begin(), pass.workgroups.end());
    while (counts.size() > 1 && counts.back() == 1) {
      counts.pop_back();
    }
    const auto [size, memory] = workgroup_usage(pass.wgsl);
    text += fmt::format(" {}*{}", fmt::join(counts, "x"), size[0] * size[1] * size[2]);
    text += memory > 0 ? fmt::format("/{}", memory) : "";
  }
  for (const Scratch& scratch : plan.scratch) {
    text += fmt::format(" +{}", scratch.bytes);
  }
  return text + fmt::format(" #{:04x}", hash_of_uniforms(plan));
}

std::string row_for(const std::string& call) {
  static const package::Catalog catalog = package::Catalog::builtin();
  static const std::vector<DeviceInfo> devices = table_devices();
  std::istringstream words(call);
  std::string name;
  words >> name;
  const Request request = read_request(words);
  std::string row = call;
  std::string previous;
  for (const DeviceInfo& device : devices) {
    const std::string geometry = geometry_of(Planner(catalog.get(name), device).plan(request));
    row += " | " + (geometry == previous ? "same" : geometry);
    previous = geometry;
  }
  return row;
}

TEST_CASE("requests get the variants and geometry in the table") {
  const bool updating = std::getenv("WGK_UPDATE_GEOMETRY") != nullptr;
  std::ifstream table(table_path);
  std::string updated;
  int rows = 0;
  for (std::string line; std::getline(table, line);) {
    if (!line.empty() && !line.starts_with('#')) {
      INFO(line);
      const std::string planned = row_for(line.substr(0, line.find(" |")));
      if (!updating) {
        CHECK(planned == line);
      }
      line = planned;
      ++rows;
    }
    updated += line + '\n';
  }
  REQUIRE(rows > 0);
  if (updating) {
    REQUIRE((std::ofstream(table_path) << updated << std::flush).good());
  }
}

}  // namespace
}  // namespace wgk::plan::test
