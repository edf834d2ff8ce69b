// Properties of the built-in packages' plans, on devices that need not be at hand.
#include <algorithm>
#include <cstdlib>
#include <set>
#include <sstream>

#include "core/json.hpp"
#include "package/catalog.hpp"
#include "plan/fixture.hpp"
#include "plan/workgroup_usage.hpp"
#include "testing/random.hpp"
#include "testing/random_case.hpp"
#include "testing/reference.hpp"

namespace wgk::plan::test {
namespace {

constexpr std::uint64_t kib = 1024;
constexpr std::uint64_t mib = kib * kib;

struct Kind {
  const char* name;
  std::uint32_t least_lanes;
  std::uint32_t most_lanes;
  std::uint64_t threads;
  std::uint64_t memory;
  std::uint64_t buffer;
};

DeviceInfo device_of(const Kind& kind) {
  DeviceInfo device = device_with({"shader-f16"});
  device.name = kind.name;
  if (kind.least_lanes != 0) {
    device.features.insert("subgroups");
    device.wgsl_features.insert("subgroup_id");
    device.subgroup_min_size = kind.least_lanes;
    device.subgroup_max_size = kind.most_lanes;
  }
  for (const char* limit : {"maxComputeInvocationsPerWorkgroup", "maxComputeWorkgroupSizeX",
                            "maxComputeWorkgroupSizeY"}) {
    device.limits[limit] = kind.threads;
  }
  device.limits["maxComputeWorkgroupStorageSize"] = kind.memory;
  device.limits["maxStorageBufferBindingSize"] = device.limits["maxBufferSize"] = kind.buffer;
  return device;
}

constexpr Kind discrete{"32 lanes", 32, 32, 1024, 48 * kib, 2048 * mib - 4};
constexpr Kind modest{"no subgroups, large buffers", 0, 0, 256, 16 * kib, 2048 * mib - 4};

std::vector<DeviceInfo> all_devices() {
  DeviceInfo unreported = device_with({"subgroups"});
  unreported.wgsl_features.insert("subgroup_id");
  unreported.name = "subgroups of unreported size";
  return {DeviceInfo::baseline(),
          unreported,
          device_of(discrete),
          device_of(modest),
          device_of({"4 lanes", 4, 4, 1024, 32 * kib, 128 * mib}),
          device_of({"8 to 32 lanes", 8, 32, 512, 24 * kib, 1024 * mib}),
          device_of({"32 to 64 lanes", 32, 64, 1024, 64 * kib, 4096 * mib - 4}),
          device_of({"4 to 128 lanes", 4, 128, 384, 16 * kib, 256 * mib})};
}

const package::Catalog& catalog() {
  static const package::Catalog builtin = package::Catalog::builtin();
  return builtin;
}

std::string describe(const Planner& planner, const Request& request) {
  std::string text = planner.package().manifest().name;
  for (const auto& [name, type] : request.inputs) {
    text += fmt::format(" {}={}{}", name, to_string(type.dtype), wgk::to_string(type.shape));
  }
  for (const Values* values : {&request.attributes, &request.arguments}) {
    for (const auto& [name, value] : *values) {
      text += fmt::format(" {}={}", name, wgk::to_string(value));
    }
  }
  return text + " on " + planner.device().name;
}

bool can_hold(const Planner& planner, const Request& request) {
  const DeviceInfo& device = planner.device();
  return std::ranges::all_of(planner.ports(request), [&](const Port& port) {
    return port.bytes <= device.limits.at("maxStorageBufferBindingSize") &&
           (port.storage != DType::float16 || device.features.contains("shader-f16"));
  });
}

// The planner itself refuses dispatches, scratch and features that the device lacks.
void check_workgroups(const Plan& plan, const DeviceInfo& device) {
  static std::map<std::string, WorkgroupUsage> known;
  for (const Pass& pass : plan.passes) {
    INFO(plan.variant, ", ", pass.name);
    const auto [entry, is_new] = known.try_emplace(pass.wgsl);
    const auto& [size, memory] = entry->second =
        is_new ? workgroup_usage(pass.wgsl) : entry->second;
    CHECK(size[0] * size[1] * size[2] >= 1);
    CHECK(size[0] * size[1] * size[2] <= device.limits.at("maxComputeInvocationsPerWorkgroup"));
    CHECK(size[0] <= device.limits.at("maxComputeWorkgroupSizeX"));
    CHECK(size[1] <= device.limits.at("maxComputeWorkgroupSizeY"));
    CHECK(size[2] <= device.limits.at("maxComputeWorkgroupSizeZ"));
    CHECK(memory <= device.limits.at("maxComputeWorkgroupStorageSize"));
  }
}

// The variant that is chosen, and one of those that could be forced.
void check_fits(const Planner& planner, Request request, testing::Dice& dice) {
  check_workgroups(planner.plan(request), planner.device());
  const std::vector<std::string> accepting = planner.accepting_variants(request);
  request.variant = accepting.at(dice.index(accepting.size()));
  INFO("forced");
  check_workgroups(planner.plan(request), planner.device());
}

// WGK_PLAN_REQUESTS=10000 makes it a long run.
TEST_CASE("every legal request gets a variant that fits the device") {
  const char* wanted = std::getenv("WGK_PLAN_REQUESTS");
  const std::uint64_t requests = wanted != nullptr ? std::stoull(wanted) : 16;
  constexpr std::int64_t most_size_bits = 30;
  std::uint64_t seed = 0;
  std::uint64_t checked = 0;
  for (const std::string& name : catalog().names()) {
    const testing::RandomCases cases(catalog().get(name));
    if (cases.empty()) {
      continue;  // Its own suite fails, for want of cases.
    }
    for (const DeviceInfo& device : all_devices()) {
      const Planner planner(catalog().get(name), device);
      for (const std::uint64_t end = seed + requests; seed < end; ++seed) {
        const Request request = testing::request_for(planner, cases.request(seed, most_size_bits));
        INFO(describe(planner, request));
        if (testing::Dice dice(~seed); can_hold(planner, request)) {
          CHECK_NOTHROW(check_fits(planner, request, dice));
          ++checked;
        }
      }
    }
  }
  CHECK(checked > seed / 2);
}

TEST_CASE("the core operators have all of Hugging Face's variant names") {
  const std::map<std::string, std::string> names{
      {"Softmax",
       "longrow_split online_local_nosg online_local_vec4_nosg online_packed_rows_nosg "
       "online_packed_rows_vec4_nosg online_subgroup_rows_vec4 online_wg online_wg_vec4 "
       "stable_3pass strided_online_capacity_fallback strided_online_coop "
       "strided_online_lane_large_inner"},
      {"LayerNormalization",
       "bias_inv_std_dev_only bias_mean_only inv_std_dev_only last_axis last_axis_bias "
       "last_axis_bias_row last_axis_bias_row_vec4 last_axis_bias_stats last_axis_bias_stats_row "
       "last_axis_bias_stats_row_vec4 last_axis_row last_axis_row_vec4 last_axis_stats "
       "last_axis_stats_row last_axis_stats_row_vec4 mean_only suffix_axis suffix_axis_bias "
       "suffix_axis_bias_exact_row_vec4 suffix_axis_bias_stats suffix_axis_stats"},
      {"ReduceSumSquare",
       "all_axes_flat all_axes_keepdims all_axes_no_keepdims axis0 axis0_splitk axis0_splitk_i32 "
       "axis0_tilecols axis1 axis1_parallel axis_split axis_split_tiled_narrow "
       "contiguous_suffix_subgroup_vec4 contiguous_suffix_tree contiguous_suffix_tree_vec4 "
       "multi_axis_rank3 multi_axis_rank3_coop multi_axis_rank4 multi_axis_rank4_coop "
       "noop_empty_axes rank0_scalar rank1_axis0 rankn_single_axis_generic strided_axis_serial "
       "subgroup_last_axis subgroup_last_axis_vec4 subgroup_rows_last_axis_vec4 "
       "tree_last_axis_vec4"},
      {"ArgMin",
       "axis_serial axis_split axis_split_tiled_narrow axis_tiled last_axis last_axis_split "
       "last_axis_split_vec4 last_axis_vec4 subgroup_min_last_axis subgroup_min_last_axis_vec4"},
      {"TopK",
       "axis_bitonic axis_large_one_merge axis_large_two_merge axis_smallk_tournament "
       "last_axis_large_one_merge last_axis_large_one_merge_int last_axis_large_three_merge "
       "last_axis_large_three_merge_int last_axis_large_top1 last_axis_large_two_merge "
       "last_axis_large_two_merge_int last_axis_top1 portable_rows_smallk small_rows_batched "
       "subgroup_min_rows_smallk subgroup_rows_smallk top0_noop"},
  };
  int count = 0;
  for (const auto& [name, ids] : names) {
    const auto& variants = catalog().get(name)->manifest().variants;
    std::istringstream words(ids);
    for (std::string id; words >> id; ++count) {
      CHECK_MESSAGE(std::ranges::count(variants, id, &package::Variant::id) == 1, id);
    }
  }
  CHECK(count == 87);
}

// The most scratch for a request, as a share of its input.
double scratch_allowance(std::string_view id, const Request& request, const Plan& plan) {
  const auto k = request.arguments.find("k");
  if (k == request.arguments.end()) {
    // A column's moments take twice the words of a softmax's total.
    return id == "wgk.Standardise" ? 0.04 : 0.02;
  }
  if (std::get<std::int64_t>(k->second.data()) <= 2048) {
    return 0.25;
  }
  // A sort that outgrows workgroup memory keeps a key and a position for each result.
  const auto results = static_cast<double>(element_count(plan.ports.at(1).type.shape));
  return 0.02 + (8 * results / static_cast<double>(plan.ports.at(0).bytes));
}

TEST_CASE("large benchmark cases of the operators along axes need little scratch") {
  for (const std::string& name : catalog().names()) {
    const package::PackagePtr package = catalog().get(name);
    if (!testing::has_reference(package->id())) {
      continue;
    }
    const auto file = testing::parse_cases(package->cases(package::CaseFile::bench).value(), name);
    int large_cases = 0;
    for (const Kind& kind : {discrete, modest}) {
      const Planner planner(package, device_of(kind));
      for (const testing::Case& bench : file.cases) {
        const Request request = testing::request_for(planner, bench);
        INFO(describe(planner, request));
        const Plan plan = planner.plan(request);
        check_workgroups(plan, planner.device());
        double scratch = 0;
        for (const Scratch& buffer : plan.scratch) {
          scratch += static_cast<double>(buffer.bytes);
        }
        if (const std::uint64_t input = plan.ports.at(0).bytes; input >= 16 * mib) {
          CHECK_MESSAGE(scratch / static_cast<double>(input) <
                            scratch_allowance(package->id(), request, plan),
                        plan.variant);
          ++large_cases;
        }
      }
    }
    CHECK_MESSAGE(large_cases > 0, name);
  }
}

TEST_CASE("a decoding loop over Softmax compiles few shaders") {
  for (const auto& [kind, heads] : {std::pair{discrete, 32}, {modest, 1}}) {
    const Planner planner(catalog().get("Softmax"), device_of(kind));
    std::set<std::string> shaders;
    for (std::int64_t length = 1; length <= 4096; ++length) {
      for (Pass& pass : planner.plan(request_for({heads, length})).passes) {
        shaders.insert(std::move(pass.wgsl));
      }
    }
    INFO(heads, " rows on ", planner.device().name);
    CHECK(shaders.size() <= 48);
  }
}

std::set<std::string> shaders_for(const char* name, const std::vector<Request>& requests) {
  const Planner planner(catalog().get(name), device_of(discrete));
  std::set<std::string> shaders;
  for (const Request& request : requests) {
    for (Pass& pass : planner.plan(request).passes) {
      shaders.insert(std::move(pass.wgsl));
    }
  }
  return shaders;
}

TEST_CASE("lengths reach shaders as uniforms") {
  std::vector<Request> columns;
  std::vector<Request> apart;
  std::vector<Request> broadcast;
  for (std::int64_t length = 33; length < 64; length += 2) {
    columns.push_back(request_for({length, 1001, length}));
    columns.back().attributes["axis"] = 1;
    apart.push_back(request_for({5, length, 9}));
    apart.back().attributes["axes"] = std::vector{0, 2};
    broadcast.push_back(request_for({length, 3, 16}));
    broadcast.back().inputs["scale"] = {DType::float32, {length, 1, 16}};
  }
  CHECK(shaders_for("ArgMin", std::vector(columns.begin(), columns.begin() + 5)).size() == 1);
  CHECK(shaders_for("ReduceSum", apart).size() == 1);
  CHECK(shaders_for("LayerNormalization", broadcast).size() == 1);
}

TEST_CASE("small calls of any shape share a few shaders") {
  testing::Dice dice(1);
  std::vector<Request> requests;
  while (requests.size() < 500) {
    requests.push_back(
        request_for({dice.between(1, 50), dice.between(1, 50), dice.between(1, 50)}));
    requests.back().attributes["axis"] = dice.between(0, 2);
  }
  CHECK(shaders_for("Softmax", requests).size() <= 6);
}

TEST_CASE("shuffles are used only where subgroups have one size") {
  for (const DeviceInfo& device : all_devices()) {
    const Plan plan = Planner(catalog().get("Softmax"), device).plan(request_for({64, 1024}));
    CHECK_MESSAGE(
        (plan.passes.at(0).wgsl.find("subgroupShuffle") != std::string::npos) ==
            (device.subgroup_min_size != 0 && device.subgroup_min_size == device.subgroup_max_size),
        device.name);
  }
}

}  // namespace
}  // namespace wgk::plan::test
