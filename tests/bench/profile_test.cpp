#include "plan/profile.hpp"

#include <nlohmann/json.hpp>

#include "bench/scale.hpp"
#include "core/files.hpp"
#include "support.hpp"
#include "wgk/device.hpp"

namespace wgk::test {
namespace {

using doctest::Contains;
using plan::Profile;
using plan::Request;

Request call(Shape shape, Values attributes = {}) {
  return {.inputs = {{"x", {DType::float32, std::move(shape)}}},
          .attributes = std::move(attributes)};
}

/// A saved profile that takes `quick` for a 100 by 3 input.
struct Saved {
  explicit Saved(const DeviceInfo& device = DeviceInfo::baseline())
      : planner(scale_package(), device) {
    Profile profile(device);
    Request request = call({100, 3}, {{"factor", 0.1}});
    request.variant = "quick";
    request.tunables = {{"ROUNDS", 7}};
    profile.record(planner.package(), request);
    profile.write(file);
  }

  [[nodiscard]] std::string text() const { return read_file(file, 1U << 20U); }
  [[nodiscard]] Profile read() const { return Profile::read(file, planner.device()); }
  [[nodiscard]] std::string variant_for(const Shape& shape, const Value& factor = 0.1) const {
    return read().apply(planner, call(shape, {{"factor", factor}})).value_or(Request{}).variant;
  }
  [[nodiscard]] doctest::String fault_of(const std::string& contents) const {
    folder.write("p.json", contents);
    return failure(ErrorCode::invalid_file, [&] { static_cast<void>(read()); });
  }

  plan::Planner planner;
  TempFolder folder;
  std::filesystem::path file = folder / "p.json";
};

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

TEST_CASE_FIXTURE(Saved, "an entry serves requests up to twice or half its outermost dimension") {
  CHECK(variant_for({100, 3}) == "quick");
  CHECK(variant_for({50, 3}) == "quick");
  CHECK(variant_for({200, 3}, 0.1F) == "quick");
  CHECK(variant_for({202, 3}).empty());
  CHECK(variant_for({100, 4}).empty());
  CHECK(variant_for({300}).empty());
  CHECK(variant_for({100, 3}, 0.2).empty());
  // The variant does not accept an odd count.
  CHECK(variant_for({101, 3}).empty());
}

TEST_CASE_FIXTURE(Saved, "the caller's choices and a nearer entry come first") {
  Profile profile = read();
  Request request = call({100, 3}, {{"factor", 0.1}});
  CHECK(profile.apply(planner, request).value().tunables == Values{{"ROUNDS", 7}});
  request.tunables = {{"ROUNDS", 8}};
  CHECK(profile.apply(planner, request).value().tunables == Values{{"ROUNDS", 8}});
  request.variant = "slow";
  CHECK_FALSE(profile.apply(planner, request).has_value());

  profile.record(planner.package(), call({60, 3}, {{"factor", 0.1}}));
  profile.write(file);
  CHECK(variant_for({62, 3}).empty());
  CHECK(variant_for({98, 3}) == "quick");
}

TEST_CASE_FIXTURE(Saved, "a formatter may rewrite a profile") {
  const std::string sorted = nlohmann::json::parse(text()).dump();
  folder.write("p.json", "\xEF\xBB\xBF" + replaced(sorted, "[100,3]", "[100.0,\r\n3]"));
  CHECK(variant_for({100, 3}) == "quick");
}

TEST_CASE_FIXTURE(Saved, "a damaged profile, or one of another version, is refused") {
  const std::string whole = text();
  CHECK(fault_of(whole.substr(0, whole.size() / 2)) == Contains("not valid JSON"));
  CHECK(fault_of(replaced(whole, "quick", "wrong")) == Contains("p.json: it is damaged"));
  CHECK(fault_of(replaced(whole, "operators", "other")) == Contains("it is damaged"));
  CHECK(fault_of(replaced(whole, "\"profileFormat\": 1", "\"profileFormat\": 2")) ==
        Contains("its profileFormat is 2, and this wgk reads 1"));
  CHECK(fault_of("[]") == Contains("it is not a profile"));
}

TEST_CASE_FIXTURE(Saved, "a profile is stale on another device") {
  DeviceInfo other = planner.device();
  const auto read_there = [&] { static_cast<void>(Profile::read(file, other)); };
  other.limits["maxComputeWorkgroupStorageSize"] *= 2;
  CHECK(failure(ErrorCode::invalid_file, read_there) == Contains("a device with other limits"));
  other.driver = "2.0";
  CHECK(failure(ErrorCode::invalid_file, read_there) == Contains("the driver \"\", not \"2.0\""));
}

TEST_CASE("a device follows a profile, and reports a changed package once") {
  const Device device({.quiet = true});
  const Saved saved(device.info());
  const auto variant_of = [&](const Kernel& kernel, std::int64_t rows) {
    return kernel
        .prepare({.inputs = {{"x", device.allocate(DType::float32, {rows, 3})}},
                  .attributes = {{"factor", 0.1}}})
        .variant();
  };
  const Kernel kernel = device.load(scale_folder);
  CHECK(variant_of(kernel, 100) == "slow");
  std::vector<std::string> reports;
  device.use_profile(saved.file, [&](std::string_view message) { reports.emplace_back(message); });
  CHECK(variant_of(kernel, 100) == "quick");

  saved.folder.write("p.json", "{}");
  CHECK_THROWS_AS(device.use_profile(saved.file), Error);
  CHECK(variant_of(kernel, 102) == "quick");

  std::filesystem::copy(scale_folder, saved.folder / "changed");
  std::ofstream(saved.folder / "changed/scale.wgsl.jinja", std::ios::app) << "// More.\n";
  const Kernel changed = device.load((saved.folder / "changed").string());
  CHECK(variant_of(changed, 100) == "slow");
  CHECK(variant_of(changed, 102) == "slow");
  REQUIRE(reports.size() == 1);
  CHECK(reports[0].ends_with("test.Scale has changed since it was tuned"));
}

}  // namespace
}  // namespace wgk::test
