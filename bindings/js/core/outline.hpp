#pragma once

#include "onnx/read.hpp"

namespace wgk::web {

/// An ONNX file without its large weights, which become external data in that same file. A
/// module's memory never shrinks, so they must not pass through it whole.
class Outline {
 public:
  Outline(io::File file, std::string name) : file_(std::move(file)), name_(std::move(name)) {}

  /// After `NotAtHand`, it goes on where it was.
  onnx::Bytes finish();

 private:
  struct Field {
    std::uint64_t number = 0;  ///< 0 unless it holds bytes.
    std::uint64_t start = 0;
    std::uint64_t body = 0;
    std::uint64_t end = 0;
  };

  [[nodiscard]] std::string text(std::uint64_t start, std::uint64_t end) const;
  [[nodiscard]] Field field_at(std::uint64_t start, std::uint64_t limit) const;
  [[nodiscard]] std::string without_data(const Field& tensor) const;

  io::File file_;
  std::string name_;
  std::uint64_t at_ = 0;
  std::uint64_t graph_end_ = 0;  ///< 0 outside the graph.
  std::string graph_;
  std::shared_ptr<std::string> model_ = std::make_shared<std::string>();
};

}  // namespace wgk::web
