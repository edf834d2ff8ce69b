#include "cli/outputs.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "cli/console.hpp"
#include "cli/tensor_text.hpp"
#include "core/fail.hpp"
#include "core/names.hpp"
#include "io/tensor_file.hpp"

namespace wgk::cli {
namespace {

constexpr std::string_view printed = "-";

/// NAME=FILE, or FILE for the only required output.
Destination parse_destination(const OutputNames& names, const std::string& word) {
  for (const std::string& name : names.all) {
    if (word.starts_with(name + '=')) {
      return {name, word.substr(name.size() + 1)};
    }
  }
  if (const std::size_t end = word.find_first_of("=/.");
      end != std::string::npos && word[end] == '=') {
    fail(ErrorCode::invalid_argument, "{}: {} (a file of that whole name is ./{})", names.owner,
         unknown_name("output", word.substr(0, end), names.all), word);
  }
  if (names.required.size() != 1 || std::ranges::count(names.all, word) != 0) {
    throw UsageError(fmt::format("-o takes NAME=FILE, not \"{}\"", word));
  }
  return {names.required.front(), word};
}

/// Any other extension promises another format.
bool may_hold_npy(const std::filesystem::path& file) {
  return !file.empty() &&
         (!file.has_extension() || file.extension() == ".npy" || file.extension() == ".NPY");
}

Value describe(const HostTensor& tensor, const std::string& file) {
  return Value::Record{{"dtype", std::string(to_string(tensor.dtype))},
                       {"shape", tensor.shape},
                       file == printed
                           ? std::pair<std::string, Value>{"values", tensor_values(tensor)}
                           : std::pair<std::string, Value>{"file", file}};
}

}  // namespace

std::vector<Destination> parse_destinations(const OutputNames& names,
                                            const std::vector<std::string>& words) {
  std::vector<Destination> destinations;
  if (words.empty()) {
    for (const std::string& name : names.required) {
      destinations.push_back({name, std::string(printed)});
    }
  }
  std::set<std::filesystem::path> files;
  std::set<std::string> outputs;
  for (const std::string& word : words) {
    const auto& [output, file] = destinations.emplace_back(parse_destination(names, word));
    if (!may_hold_npy(file)) {
      throw UsageError(
          fmt::format("-o {} needs the name of a .npy file, the only format written, not \"{}\"",
                      output, file));
    }
    if (!outputs.insert(output).second) {
      throw UsageError(fmt::format("-o {} is given twice", output));
    }
    if (file != printed &&
        !files.insert(std::filesystem::weakly_canonical(std::filesystem::absolute(file))).second) {
      throw UsageError(fmt::format("two outputs would be written to \"{}\"", file));
    }
  }
  return destinations;
}

void deliver(const std::vector<Destination>& destinations, const Tensors& outputs,
             const Options& options, Value::Record heading) {
  StagedFiles files;
  Value::Record described;
  std::string text;
  for (const auto& [name, file] : destinations) {
    const HostTensor tensor = outputs.at(name).to_host();
    if (file != printed) {
      io::stage_npy(files, file, tensor);
    }
    if (options.json) {
      described.emplace_back(name, describe(tensor, file));
    } else if (file == printed) {
      text += fmt::format("{}: {} {}\n{}\n", name, to_string(tensor.dtype), to_string(tensor.shape),
                          tensor_text(tensor));
    }
  }
  files.commit();
  if (options.json) {
    heading.emplace_back("outputs", described);
    print_json(heading);
  }
  fmt::print("{}", text);
}

}  // namespace wgk::cli
