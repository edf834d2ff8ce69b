#pragma once

#include <cstddef>

/// Packages are untrusted. Past any of these the engine throws `ErrorCode::limit_exceeded`.
namespace wgk::jinja::limits {

/// One expression, or one template with its includes spliced in.
inline constexpr std::size_t source_bytes = std::size_t{1} << 20;
inline constexpr std::size_t include_count = 1024;
inline constexpr std::size_t include_depth = 16;
inline constexpr std::size_t name_bytes = 256;

/// Brackets and blocks inside one another.
inline constexpr int nesting = 64;
/// The height of a syntax tree, where each operator of a chain such as `a + b + c` is a level.
inline constexpr int tree_height = 256;
/// Macro calls in progress.
inline constexpr int call_depth = 64;
/// The summed tree heights of those macros, which bounds the stack.
inline constexpr int evaluation_depth = 1024;
/// Lists, dicts and namespaces inside one another.
inline constexpr int value_depth = 64;

inline constexpr std::size_t list_items = std::size_t{1} << 16;
/// Also the variables of one scope or template.
inline constexpr std::size_t dict_members = std::size_t{1} << 12;
/// See `Value::weight`.
inline constexpr std::size_t value_weight = std::size_t{1} << 20;
/// One string, or the output of a template.
inline constexpr std::size_t string_bytes = std::size_t{4} << 20;

/// The work of one evaluation. A step is a syntax node, a list item, or `bytes_per_step` bytes of
/// text, so this bounds both time and memory.
inline constexpr std::size_t template_steps = std::size_t{1} << 21;
inline constexpr std::size_t expression_steps = std::size_t{1} << 18;
inline constexpr std::size_t bytes_per_step = 16;

}  // namespace wgk::jinja::limits
