#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "plan/frame.hpp"
#include "plan/parameters.hpp"
#include "plan/plan.hpp"

namespace wgk::plan {

/// The tensors of one request, matched to the manifest's ports and type variables.
class BoundPorts {
 public:
  /// Checks the request's tensors, and settles the dtype of every output.
  BoundPorts(const package::Manifest& manifest, const Request& request,
             const Parameters& parameters);

  /// Gives each output its shape, or checks the one supplied. `frame` holds the derives that the
  /// shapes read. A fault is returned, not thrown, because the package may have better words for
  /// its cause; an output whose shape is then unknown is left empty.
  [[nodiscard]] std::optional<Error> infer_shapes(Frame& frame);

  /// Sets `shapes`, `ranks`, `tensorDtypes`, `present`, `dtypes` and `logicalDtypes`.
  void publish(Frame& frame) const;

  [[nodiscard]] const std::vector<Port>& list() const { return ports_; }

 private:
  struct Variable {
    std::string_view name;
    DType logical;
    DType storage;
    std::string_view port;  ///< The first to bind it.
  };

  void add_input(const package::Port& declared);
  void add_output(const package::Port& declared, const Parameters& parameters);
  Port& add(const package::Port& declared, std::string_view kind, DType dtype);
  [[nodiscard]] std::vector<DType> allowed_dtypes(const package::Port& declared) const;
  [[nodiscard]] DType infer_dtype(const package::Port& declared,
                                  const Parameters& parameters) const;
  [[nodiscard]] const TensorType* supplied_output(std::string_view name) const;
  void infer_shape(Port& port, Frame& frame) const;

  const package::Manifest& manifest_;
  const Request& request_;
  std::vector<Port> ports_;
  std::vector<Variable> variables_;
  bool inferred_ = false;
};

/// The size of the binding that holds a tensor at a port.
std::uint64_t bound_bytes(const package::Port& declared, const TensorType& type);

/// The manifest's derives that its outputs' shapes reach, in their order.
std::vector<const package::Derive*> shape_derives(const package::Manifest& manifest);

}  // namespace wgk::plan
