#pragma once

#include <cstddef>
#include <cstdint>

// Packages are untrusted. These limits lie well above real use.
namespace wgk::package::limits {

/// A manifest, a metadata.json or a family.json; also a family's manifest layers together.
inline constexpr std::uint64_t manifest_bytes = std::uint64_t{4} << 20;
/// A template, before and after its includes are spliced in.
inline constexpr std::uint64_t template_bytes = std::uint64_t{1} << 20;
/// The templates of a package together, with their includes spliced in.
inline constexpr std::uint64_t all_template_bytes = std::uint64_t{8} << 20;
/// A test.json or bench.json; also a family's case files of one kind together.
inline constexpr std::uint64_t case_file_bytes = std::uint64_t{32} << 20;
/// A tensor file that a case names.
inline constexpr std::uint64_t case_data_bytes = std::uint64_t{256} << 20;
/// What the variant families of a manifest, or the `each` of a case file, may expand to.
inline constexpr std::size_t expansion_bytes = std::size_t{64} << 20;
/// Levels of a manifest layer, through its bases. It also ends a cycle of bases.
inline constexpr std::size_t base_depth = 64;
inline constexpr std::size_t variants = 1024;
/// Passes written in one variant, and in the whole manifest.
inline constexpr std::size_t passes_in_variant = 256;
inline constexpr std::size_t passes = 8192;
/// Passes of one call, with repeat groups unrolled.
inline constexpr std::size_t planned_passes = 65535;
/// Evaluation steps of one call, over all its expressions and templates.
inline constexpr std::size_t planning_steps = std::size_t{1} << 23;
inline constexpr std::size_t repeat_count = 65535;
inline constexpr std::size_t repeat_depth = 8;
inline constexpr std::size_t bindings_in_pass = 64;
/// Members of any list or object of a manifest.
inline constexpr std::size_t members = 1024;
/// A key, an id or a file name.
inline constexpr std::size_t name_bytes = 256;
inline constexpr std::size_t intermediates = 64;
/// Limits, or matrix patterns, that a variant requires.
inline constexpr std::size_t requirements = 64;
/// Pairs that a manifest's `axes` make, excluded ones too.
inline constexpr std::size_t combinations = 4096;
/// Values that a manifest's cases give to placeholders, summed over the cases.
inline constexpr std::size_t placeholder_values = std::size_t{1} << 18;
/// Cases of one file, after `each`.
inline constexpr std::size_t cases = 50000;

}  // namespace wgk::package::limits
