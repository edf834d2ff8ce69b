#pragma once

#include <filesystem>

#include "testing/cases.hpp"

namespace wgk::testing {

/// A case for each test_data_set_* of an ONNX test folder, whose model.onnx has one node. `folder`
/// may also hold many such folders, of which those for the manifest's operator are taken.
CaseFile onnx_cases(const package::Manifest& manifest, const std::filesystem::path& folder);

}  // namespace wgk::testing
