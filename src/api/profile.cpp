#include "plan/profile.hpp"

#include <iostream>
#include <set>

#include "api/internal.hpp"
#include "wgk/device.hpp"
#include "wgk/error.hpp"

namespace wgk {
namespace {

/// Answers the device's question for each new request. The device's lock guards it.
struct ProfileChooser {
  plan::Profile profile;
  DeviceInfo device;
  Device::StaleHandler on_stale;
  std::set<std::string> reported;

  std::optional<api::Choice> operator()(const package::Package& package,
                                        const plan::Request& request) {
    try {
      profile.check(package);
    } catch (const Error& error) {
      if (reported.insert(package.id()).second) {
        on_stale(error.what());
      }
      return std::nullopt;
    }
    const plan::Planner planner({package::PackagePtr(), &package}, device);
    const std::optional<plan::Request> tuned = profile.apply(planner, request);
    return tuned ? std::optional(api::Choice{tuned->variant, tuned->tunables}) : std::nullopt;
  }
};

void print_stale(std::string_view message) {
  std::cerr << "wgk: the profile is not applied: " << message << '\n';
}

}  // namespace

api::Chooser api::profile_chooser(const std::filesystem::path& file, const DeviceInfo& device,
                                  Device::StaleHandler on_stale) {
  return ProfileChooser{plan::Profile::read(file, device), device,
                        on_stale ? std::move(on_stale) : print_stale};
}

void Device::use_profile(const std::filesystem::path& file, StaleHandler on_stale) const {
  api::set_chooser(*this, api::profile_chooser(file, info(), std::move(on_stale)));
}

}  // namespace wgk
