#include "plan/helpers.hpp"

#include "jinja/expression.hpp"
#include "plan/fixture.hpp"
#include "plan/frame.hpp"

namespace wgk::plan::test {
namespace {

std::string evaluate(std::string_view source, const DeviceInfo& device = DeviceInfo::baseline()) {
  return show(jinja::Expression(source).evaluate(device_scope(device)));
}

void check_all(std::initializer_list<std::pair<std::string_view, std::string_view>> rows) {
  for (const auto& row : rows) {
    CAPTURE(row.first);
    CHECK(evaluate(row.first) == row.second);
  }
}

}  // namespace

TEST_CASE("arithmetic helpers") {
  check_all({{"[ceil(1.2), floor(-1.2), pow(2, 10), ceilDiv(7, 2), ceilDiv(0, 2)]",
              "[2, -2, 1024, 4, 0]"},
             {"[min(3, 1, 2), max(3, 1, 4.5)]", "[1, 4.5]"},
             {"[pow2ceil(0), pow2ceil(1), pow2ceil(1.5), pow2ceil(64), pow2ceil(65)]",
              "[1, 1, 2, 64, 128]"},
             {"[log2ceil(-3), log2ceil(1), log2ceil(2), log2ceil(5)]", "[0, 0, 1, 3]"},
             {"log2ceil(pow(2, 52) + 1)", "53"}});
}

TEST_CASE("helpers do not fail on undefined") {
  check_all({{"max(1, device.adapterInfo.subgroupMinSize)", "NaN"},
             {"min(missing, 1)", "NaN"},
             {"ceilDiv(missing, 2)", "NaN"},
             {"pow(1, missing)", "NaN"},
             {"pow2ceil(missing)", "NaN"},
             {"numel(missing)", "NaN"},
             {"inner([2], missing)", "NaN"},
             {"dim(missing, 0)", "none"},
             {"sameShape(missing, []) or broadcastable(missing, []) or has(missing, 'a')", "false"},
             {"axisValue()", "none"}});
}

TEST_CASE("shape helpers") {
  check_all({{"[numel([]), numel([2, 3]), numel([2, 0])]", "[1, 6, 0]"},
             {"[dim([2, 3, 5], -1), dim([2, 3, 5], 4), dim([2, 3, 5], -6)]", "[5, 3, 2]"},
             {"dim([], 0)", "none"},
             {"[rows([2, 3, 5], 1), outer([2, 3, 5], -2), inner([2, 3, 5], 1)]", "[10, 2, 5]"},
             {"[rows([2, 0], 1), rows([], 0)]", "[2, 1]"},
             {"[prefix([2, 3], 1), prefix([2, 3], -1), prefix([2, 3], 9)]", "[[2], [], [2, 3]]"},
             {"[suffix([2, 3], 1), suffix([2, 3], -1), suffix([2, 3], 9)]", "[[3], [2, 3], []]"},
             {"[fill(7, 2), fill(7, -1), reversedAxes(3)]", "[[7, 7], [], [2, 1, 0]]"},
             {"[moveAxis([2, 3, 5], 0, -1), moveAxis([2, 3, 5], -1, 0)]", "[[3, 5, 2], [5, 2, 3]]"},
             {"permuteShape([2, 3, 5], [-1, 0, 1])", "[5, 2, 3]"},
             {"broadcastShape([4, 1, 0], [3, 1])", "[4, 3, 0]"},
             {"matmulShape([7, 1, 2, 3], [4, 3, 5])", "[7, 4, 2, 5]"},
             {"[matmulShape([3], [3]), matmulShape([3], [4, 3, 5]), matmulShape([2, 3], [3])]",
              "[[], [4, 5], [2]]"},
             {"[broadcastable([1, 3], [5, 2, 3]), broadcastable([2], [1]), broadcastable([1], [])]",
              "[true, false, false]"},
             {"[sameShape([2], [2]), sameShape([2], [2, 1]), sameShape([2], [3])]",
              "[true, false, false]"}});
}

TEST_CASE("axis, list and type helpers") {
  check_all(
      {{"[hasAxis([-1], 2, 3), hasAxis([0], -3, 3), hasAxis([0], 1, 3), hasAxis([0], 0, 0)]",
        "[true, true, false, false]"},
       {"[axisValue([8, 9], [0, -1], 2, 3, 1), axisValue([8, 9], [0, -1], 1, 3, 1)]", "[9, 1]"},
       {"[isUniqueIntList([-1, 2], -3, 3), isUniqueIntList([-1, 2], -3, 3, 3)]", "[true, false]"},
       {"[isUniqueIntList([3], 0, 3), isUniqueIntList([0.5], 0, 3), isUniqueIntList([], 0, 0)]",
        "[false, false, true]"},
       {"[has({'a': none}, 'a'), has({'a': 1}, 'b')]", "[true, false]"},
       {"[pick([[false, 1], [true, 2], [true, 3]], 4), pick([[false, 1]], 4)]", "[2, 4]"},
       {"[dtypeBytes('f16'), dtypeBytes('int8'), dtypeBytes('vec2<u32>'), "
        "dtypeBytes('bfloat16')]",
        "[2, 4, 8, 2]"},
       {"[onnxDtypeCode('float16'), onnxDtypeCode('bool'), onnxDtypeCode('int64')]", "[10, 9, 7]"},
       {"[f16Ok('f32'), f16Ok('f16'), f16Ok('float16'), f16Ok('bfloat16')]",
        "[true, false, false, true]"}});
}

TEST_CASE("helpers refuse bad axes, mismatched shapes and huge lists") {
  for (const std::string_view source :
       {"moveAxis([2], 1, 0)", "moveAxis([], 0, 0)", "permuteShape([2, 3], [0, 0])",
        "permuteShape([2, 3], [0])", "broadcastShape([2], [3])", "matmulShape([2, 3], [4, 5])",
        "matmulShape([], [1])", "matmulShape([2, 1, 1], [3, 1, 1])", "dtypeBytes('f64')",
        "fill(0, 1000000000000)", "reversedAxes(1 / 0)"}) {
    CAPTURE(source);
    CHECK_THROWS_AS(evaluate(source), Error);
  }
}

TEST_CASE("expressions see the device") {
  DeviceInfo device = device_with({"shader-f16"});
  device.vendor = "acme";
  device.wgsl_features = {"subgroup_id"};
  device.subgroup_min_size = 8;
  device.subgroup_max_size = 32;
  device.limits["maxComputeWorkgroupsPerDimension"] = 2147483647;
  CHECK(evaluate("[device.features.has('shader-f16'), device.features.has('subgroups'), "
                 "device.wgslLanguageFeatures.has('subgroup_id'), f16Ok('f16')]",
                 device) == "[true, false, true, true]");
  CHECK(evaluate("[device.limits.maxComputeWorkgroupsPerDimension, DISPATCH_FOLD_WIDTH]", device) ==
        "[65535, 65535]");
  CHECK(evaluate("[device.adapterInfo.vendor, device.adapterInfo.subgroupMinSize, "
                 "device.adapterInfo.subgroupMaxSize]",
                 device) == R"(["acme", 8, 32])");
}

}  // namespace wgk::plan::test
