#pragma once

#include "cli/options.hpp"

namespace wgk::cli {

/// The whole program. Returns its exit status, and throws nothing.
int run_program(int argc, const char* const* argv);

Status run_command(const Options& options);
Status explain_command(const Options& options);
Status generate_command(const Options& options);
Status list_command(const Options& options);
Status devices_command(const Options& options);
Status test_command(const Options& options);
Status bench_command(const Options& options);
Status tune_command(const Options& options);
Status new_command(const Options& options);
Status pack_command(const Options& options);
Status verify_command(const Options& options);
Status pull_command(const Options& options);
Status export_command(const Options& options);

Status run_model_command(const Options& options);
Status explain_model_command(const Options& options);
Status bench_model_command(const Options& options);
Status tune_model_command(const Options& options);

}  // namespace wgk::cli
