#include "testing/onnx_cases.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/elements.hpp"
#include "core/fail.hpp"
#include "onnx/read.hpp"
#include "package/limits.hpp"
#include "package/node.hpp"
#include "package/tree.hpp"
#include "testing/onnx_node.hpp"

namespace wgk::testing {
namespace {

/// Those of ONNX's own runner.
constexpr Tolerance onnx_tolerance{.absolute = 1e-7, .relative = 1e-3};

/// One model.onnx with its data sets.
class TestFolder {
 public:
  explicit TestFolder(const std::filesystem::path& folder)
      : name_(weakly_canonical(folder).filename().string()), tree_(package::disk_tree(folder)) {
    parse("model.onnx", [&](const onnx::Bytes& file) { graph_ = onnx::read_model(file); });
  }

  /// Empty unless the model has one node.
  [[nodiscard]] std::string op() const {
    return graph_.nodes.size() == 1 ? graph_.nodes[0].op : "";
  }

  void add_cases(const package::Manifest& manifest, std::vector<Case>& cases) const {
    for (const std::string& set : tree_->folders()) {
      if (!set.starts_with("test_data_set_")) {
        continue;
      }
      Case test;
      try {
        test = case_of_node(manifest, with_data(set));
        set_tolerances(test);
      } catch (const Error& error) {
        if (error.code() != ErrorCode::unsupported) {
          throw;
        }
        test.unreadable = error.what();
      }
      test.name = fmt::format("{}/{}", name_, set);
      cases.push_back(std::move(test));
    }
  }

 private:
  void parse(const std::string& path, const std::function<void(const onnx::Bytes&)>& use) const {
    const auto file =
        std::make_shared<const std::string>(tree_->read(path, package::limits::case_data_bytes));
    try {
      use(file);
    } catch (const Error& error) {
      fail(error.code(), "{}: {}", tree_->show(path), error.what());
    }
  }

  [[nodiscard]] graph::Graph with_data(const std::string& set) const {
    if (!graph_.unsupported.empty()) {
      fail(ErrorCode::unsupported, "wgk lacks {}", graph_.unsupported.begin()->first);
    }
    graph::Graph filled = graph_;
    const auto fill = [&](graph::ValueId value, const std::string& path) {
      parse(path, [&](const onnx::Bytes& file) {
        const onnx::Tensor tensor = onnx::read_tensor(*file, file);
        if (!tensor.constant) {
          fail(ErrorCode::unsupported, "wgk lacks the type {}",
               graph::onnx_type_name(tensor.type_code));
        }
        filled.constants.at(value) = tensor.constant;
      });
    };
    std::size_t given = 0;
    for (std::size_t i = 0; i < filled.inputs.size(); ++i) {
      if (!filled.inputs[i].has_default) {
        fill(filled.input_ids[i], fmt::format("{}/input_{}.pb", set, given++));
      }
    }
    for (std::size_t i = 0; i < filled.outputs.size(); ++i) {
      fill(filled.output_ids[i], fmt::format("{}/output_{}.pb", set, i));
    }
    // An output of the node that the graph drops has no answer.
    std::ranges::replace_if(
        filled.nodes[0].outputs,
        [&](graph::ValueId value) { return value != graph::absent && !filled.constants[value]; },
        graph::absent);
    return filled;
  }

  /// As in ONNX's tests, a data.json may state them.
  void set_tolerances(Case& test) const {
    Tolerance tolerance = onnx_tolerance;
    if (tree_->has("data.json")) {
      const std::string shown = tree_->show("data.json");
      const Json json = parse_json(tree_->read("data.json", package::limits::manifest_bytes), shown,
                                   ErrorCode::invalid_file);
      const auto stated = [&](std::string_view key, double fallback) {
        const std::optional<package::Node> number = package::Node(json, shown).find(key);
        return number ? number->number() : fallback;
      };
      tolerance = {stated("atol", tolerance.absolute), stated("rtol", tolerance.relative)};
    }
    for (auto& [name, output] : test.outputs) {
      if (is_float(*output.dtype)) {
        output.absolute_tolerance = tolerance.absolute;
        // One rounding of a 16-bit float can be more than ONNX allows.
        output.relative_tolerance = std::max(
            tolerance.relative,
            *output.dtype == DType::float32 ? 0 : default_tolerance(*output.dtype).relative);
      }
    }
  }

  std::string name_;
  package::TreePtr tree_;
  graph::Graph graph_;
};

}  // namespace

CaseFile onnx_cases(const package::Manifest& manifest, const std::filesystem::path& folder) {
  CaseFile file;
  const package::TreePtr tree = package::disk_tree(folder);
  if (tree->has("model.onnx")) {
    const TestFolder test(folder);
    if (test.op().empty()) {
      fail(ErrorCode::invalid_file, "{} must have exactly one node", tree->show("model.onnx"));
    }
    test.add_cases(manifest, file.cases);
  } else {
    for (const std::string& name : tree->folders()) {
      if (!tree->has(name + "/model.onnx")) {
        continue;
      }
      if (const TestFolder test(folder / name); test.op() == manifest.name) {
        test.add_cases(manifest, file.cases);
      }
    }
  }
  if (file.cases.empty()) {
    fail(ErrorCode::invalid_file,
         "{} holds no ONNX test of {}: a model.onnx of that one node, beside test_data_set_0",
         folder.string(), manifest.name);
  }
  return file;
}

}  // namespace wgk::testing
