#pragma once

#include <span>
#include <string>

#include "jinja/builtins.hpp"
#include "jinja/renders.hpp"
#include "jinja/syntax.hpp"
#include "jinja/variables.hpp"

namespace wgk::jinja {

/// One evaluation of a program, which is of no use once it has thrown. Its parts are in
/// evaluate.cpp (expressions), execute.cpp (statements) and invoke.cpp (calls).
class Interpreter {
 public:
  Interpreter(const Program& program, const Scope& scope, std::size_t steps, Budget* shared)
      : scope_(scope), variables_(program.symbols.size()), budget_(steps, shared) {}

  Value evaluate(const Node& node);
  std::string render(const Node& block);

  /// The source position of the statement in progress.
  [[nodiscard]] std::size_t offset() const noexcept { return offset_; }

  [[nodiscard]] std::size_t steps() const { return budget_.spent(); }
  /// All that a template has taken from the scope.
  std::vector<Read> take_reads() { return std::move(reads_); }

 private:
  using Kind = Node::Kind;
  enum class Flow : std::uint8_t { next, break_loop, continue_loop };

  struct CallArguments {
    List positional;
    Dict keywords;
  };
  struct CallBlock {
    std::uint32_t id;
    std::size_t mark;
  };

  Value read_variable(const Node& node);
  Value read_member(const Node& node);
  Value evaluate_binary(const Node& node);
  Value evaluate_unary(const Node& node);
  Value evaluate_conditional(const Node& node);
  Value evaluate_subscript(const Node& node);
  Value evaluate_list(const Node& node);
  Value evaluate_dict(const Node& node);

  Flow run_block(const Node& block);
  Flow execute(const Node& node);
  Flow run_branch(const Node& node);
  Flow run_loop(const Node& node);
  Flow run_capture(const Node& node);
  Value loop_items(const Node& node);
  void assign(const Node& target, Value value);
  void run_to_end(const Node& block);
  /// Removes and returns what was printed since the output had `start` bytes.
  Value take_output(std::size_t start);

  CallArguments evaluate_arguments(const Node& call);
  void add_keywords(Dict& keywords, const Node& argument);
  Value evaluate_call(const Node& node);
  Value apply_filter(const Node& node, const Value& operand);
  Value invoke(const Value& callee, const Node& name, const CallArguments& arguments);
  Value call_macro(const Node& macro, const CallArguments& arguments);
  Value call_caller(const Callable& caller, const CallArguments& arguments);
  void bind_parameters(const Node& macro, const CallArguments& arguments);
  void bind_extras(const Node& macro, const CallArguments& arguments);
  void run_call_block(const Node& node);

  const Scope& scope_;
  Namespaces namespaces_;
  Variables variables_;
  Budget budget_;
  std::string out_;
  std::vector<Read> reads_;
  std::size_t offset_ = 0;
  int call_depth_ = 0;
  int evaluation_depth_ = 0;
  std::vector<CallBlock> call_blocks_;
  std::uint32_t call_blocks_run_ = 0;
};

}  // namespace wgk::jinja
