#pragma once

namespace wgk::cli {

/// Makes the signals that end the program remove its staged files first. Call it before any other
/// thread starts.
void clean_up_on_interrupt();

}  // namespace wgk::cli
