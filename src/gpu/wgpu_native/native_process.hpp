#pragma once

#include <functional>

// What native drivers need of the operating system. No other file of the library calls POSIX.
namespace wgk::gpu::process {

/// How many times `fork` lies between the first caller's process and this one.
unsigned fork_count();

/// Makes `exit` in a forked child flush the standard streams and end, where it would go on to the
/// exit handlers that are registered by now.
void shield_children_from_exit_handlers();

/// Runs `start_drivers` while there is a folder in which Mesa can make its files.
void with_runtime_folder(const std::function<void()>& start_drivers);

}  // namespace wgk::gpu::process
