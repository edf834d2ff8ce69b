#pragma once

namespace wgk::gpu {

/// While one lives, this thread is in a WebGPU function that runs the application's callbacks.
class CallbackZone {
 public:
  CallbackZone() { ++depth(); }
  CallbackZone(const CallbackZone&) = delete;
  CallbackZone& operator=(const CallbackZone&) = delete;
  ~CallbackZone() { --depth(); }

  static bool is_entered() { return depth() > 0; }

 private:
  static int& depth() {
    thread_local int zones = 0;
    return zones;
  }
};

}  // namespace wgk::gpu
