#pragma once

#include <stdexcept>
#include <string>

namespace wgk {

/// The kind of a failure. New codes are only ever appended.
enum class ErrorCode {
  invalid_argument,  ///< A bad name, shape, type, attribute or buffer.
  invalid_package,   ///< A package that breaks the format or its digests.
  invalid_file,      ///< A file that cannot be read, understood or written.
  unsupported,       ///< A legal request that this device or package cannot run.
  limit_exceeded,    ///< Input past a limit of the device or of wgk.
  no_adapter,
  shader,      ///< WGSL that does not compile.
  validation,  ///< The WebGPU implementation refused a command.
  out_of_memory,
  device_lost,
  network,
};

/// Every failure of wgk. The message names the operator, the cause and the offending value.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace wgk
