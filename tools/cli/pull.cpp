#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "wgk/hub.hpp"

namespace wgk::cli {

Status pull_command(const Options& options) {
  const auto [folder, commit] = hub::pull(options.op, {options.trust_remote_code});
  if (options.json) {
    print_json(Value::Record{{"folder", folder.string()}, {"commit", commit}});
  } else {
    fmt::print("{}\n", folder.string());
  }
  return Status::success;
}

}  // namespace wgk::cli
