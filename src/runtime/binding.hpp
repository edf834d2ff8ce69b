#pragma once

#include <span>
#include <string>
#include <vector>

#include "runtime/programs.hpp"

namespace wgk::runtime {

/// Where a program's tensors and scratch lie, in the order of its plan.
struct Places {
  std::vector<Range> ports;
  std::vector<Range> scratch;
};

/// Throws if an output shares bytes with another port.
void check_overlaps(const Program& program, const Places& places);

/// The bytes of a port that hold elements. An empty tensor's word is never written, so a failure
/// that it inherited must not count.
Range bytes_used(Range range, const Shape& shape);

/// With a word for each message, all zero.
std::shared_ptr<const gpu::Alarm> make_alarm(Context& context, std::vector<std::string> messages);
std::string alarm_message(std::string_view name);

/// Checks how the places overlap, and makes the bind groups. It gives one piece of work, and a new
/// one after each pass with `submitAfter`. Single calls and models both run through this.
std::vector<WorkPtr> bind_program(Context& context, const std::string& name, const Program& program,
                                  const Places& places,
                                  const std::shared_ptr<const gpu::Alarm>& alarm = nullptr);
/// The same through the device's cache, for buffers that come and go.
std::vector<WorkPtr> bind_cached(Context& context, const std::string& name,
                                 const ProgramPtr& program, const Places& places,
                                 const std::shared_ptr<const gpu::Alarm>& alarm = nullptr);

}  // namespace wgk::runtime
