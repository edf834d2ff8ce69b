// The only file that includes CLI11, which is slow to compile.
#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <array>
#include <cstdio>
#include <exception>
#include <new>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "cli/interrupts.hpp"
#include "cli/model_call.hpp"
#include "core/names.hpp"
#include "wgk/version.hpp"

namespace wgk::cli {
namespace {

constexpr const char* operator_help =
    "A built-in operator, such as Softmax, a package's folder, or org/name@revision on the Hub";

CLI::Option* add_repeatable(CLI::App& app, const char* name, std::vector<std::string>& values,
                            const char* form, const char* help) {
  return app.add_option(name, values, help)->type_name(form)->allow_extra_args(false);
}

CLI::Option* add_text(CLI::App& app, const char* name, std::string& value, const char* form,
                      const char* help) {
  return app.add_option(name, value, help)->type_name(form);
}

void add_trust(CLI::App& app, Options& options) {
  app.add_flag("--trust-remote-code", options.trust_remote_code,
               "Allow a Hub repository from outside webgpu-kernels");
}

void add_kernels(CLI::App& app, Options& options) {
  add_trust(app, options);
  add_text(app, "--kernels", options.kernels, "DIR",
           "Take the built-in operators from a folder of families");
}

void add_device(CLI::App& app, Options& options) {
  add_text(app, "--adapter", options.adapter, "NAME", "Part of the name of the adapter to use");
  app.add_flag("--default-limits", options.default_limits,
               "Use WebGPU's default limits in place of the adapter's");
  add_repeatable(app, "--limit", options.limits, "NAME=VALUE", "Lower one limit");
  add_repeatable(app, "--without", options.without, "FEATURES",
                 "Go without features, such as subgroups,shader-f16")
      ->delimiter(',');
}

void add_choice(CLI::App& app, Options& options) {
  add_text(app, "--variant", options.variant, "ID", "Force one variant");
  add_repeatable(app, "--tunable", options.tunables, "NAME=VALUE", "Set a tunable");
}

void add_profile(CLI::App& app, Options& options) {
  add_text(app, "--profile", options.profile, "FILE", "Follow a profile saved by wgk tune");
}

void add_cast(CLI::App& app, Options& options) {
  add_text(app, "--cast", options.cast, "TYPE", "Convert files and plain lists to this type");
}

void add_want(CLI::App& app, Options& options) {
  add_repeatable(app, "--want", options.outputs, "OUTPUT", "Also compute an optional output");
}

void add_call(CLI::App& app, Options& options) {
  add_text(app, "OP", options.op, "", operator_help)->required();
  app.add_option("SETTINGS", options.words,
                 "An input, attribute or scalar argument. An input is [1,2,3], int32:[1,2,3], "
                 "random:TYPE:AxB, FILE.npy or FILE.safetensors:TENSOR")
      ->type_name("NAME=VALUE");
  add_cast(app, options);
  add_choice(app, options);
  add_profile(app, options);
  add_device(app, options);
  add_kernels(app, options);
}

void add_planned_call(CLI::App& app, Options& options) {
  add_call(app, options);
  add_want(app, options);
  add_text(app, "--device", options.device_file, "FILE",
           "Plan without a GPU, for a description printed by wgk devices --json")
      ->excludes("--adapter", "--default-limits", "--limit", "--without");
}

void add_cases(CLI::App& app, Options& options) {
  add_text(app, "--cases", options.cases, "FILE", "Cases to use in place of the package's own");
  add_text(app, "--filter", options.filter, "TEXT", "Only the cases whose name contains this");
  add_device(app, options);
  add_kernels(app, options);
}

void add_timing(CLI::App& app, Options& options) {
  app.add_option("OP", options.words, "Operators or packages' folders, or one and NAME=VALUE...")
      ->type_name("");
  add_cases(app, options);
  add_text(app, "--preset", options.preset, "NAME", "Only the cases of one preset");
  add_want(app, options);
  add_cast(app, options);
  app.add_option("--batch-ms", options.batch_ms, "The length of each timed batch of calls")
      ->type_name("MS")
      ->check(CLI::Range(0.01, 1000.0).description(""));
  app.add_flag("--idle", options.idle, "Let the GPU idle between measurements");
}

void add_model(CLI::App& app, Options& options) {
  app.get_option("OP")->description(app.get_option("OP")->get_description() +
                                    "; or a model, as FILE.onnx or org/name:path");
  add_repeatable(app, "--package", options.packages, "FOLDER",
                 "In a model, run this package in place of the built-in one");
  app.add_flag("--no-fuse", options.no_fuse, "Run each node of a model by itself");
}

void declare_run(CLI::App& app, Options& options) {
  add_repeatable(app, "-o,--output", options.outputs, "NAME=FILE",
                 "Write an output as .npy, or print it if FILE is -");
  add_call(app, options);
  add_model(app, options);
}

void declare_explain(CLI::App& app, Options& options) {
  app.add_flag("--wgsl", options.wgsl, "Also print each pass's shader");
  add_planned_call(app, options);
  add_model(app, options);
}

void declare_generate(CLI::App& app, Options& options) {
  add_text(app, "MODEL", options.op, "", "A folder, a decoder's .onnx file, or org/name on the Hub")
      ->required();
  app.add_option("PROMPT", options.words, "Token ids: tokens='[1,2,3]' or tokens=FILE.npy")
      ->type_name("")
      ->required();
  GenerateOptions& wanted = options.generation;
  app.add_option("--max-tokens", wanted.max_tokens, "By default a reply runs to a stop token")
      ->type_name("N");
  app.add_option("--temperature", wanted.temperature, "0 takes the likeliest token")
      ->type_name("T");
  app.add_option("--top-k", wanted.top_k, "Draw among the K likeliest")->type_name("K");
  app.add_option("--top-p", wanted.top_p, "Draw among the likeliest that weigh P together")
      ->type_name("P");
  app.add_option("--min-p", wanted.min_p, "Draw among those at least P times as likely as the best")
      ->type_name("P");
  app.add_option("--repetition-penalty", wanted.repetition_penalty, "1 for none")->type_name("X");
  app.add_option("--seed", wanted.seed, "By default a new one each time")->type_name("S");
  add_text(app, "--weights", options.weights, "int8|int4", "Quantise the weights while they load")
      ->check(CLI::IsMember({"int8", "int4"}).description(""));
  app.add_option("--context", options.context, "How many tokens the cache holds; by default 4096")
      ->type_name("N");
  add_profile(app, options);
  add_device(app, options);
}

void declare_export(CLI::App& app, Options& options) {
  add_text(app, "-o,--output", options.destination, "FOLDER", "Where to write")->required();
  add_planned_call(app, options);
}

void declare_list(CLI::App& app, Options& options) {
  add_text(app, "OP", options.op, "", operator_help);
  add_kernels(app, options);
}

void declare_test(CLI::App& app, Options& options) {
  app.add_option("OP", options.words, "Operators or packages' folders; by default every operator")
      ->type_name("");
  add_cases(app, options);
  app.get_option("--cases")->description("A case file, or ONNX test folders, in place of its own");
  add_choice(app, options);
  app.add_flag("--by-family", options.by_family,
               "Run a family's shared cases on its first operator, and a few on each sibling")
      ->excludes("--cases");
  app.add_flag("--sample", options.sample, "Run each case on its chosen variant and unreached ones")
      ->excludes("--variant");
  app.add_option("--random", options.random, "Run N random requests in place of the cases")
      ->type_name("N")
      ->check(CLI::Range(std::uint64_t{1}, std::uint64_t{1} << 32U).description(""))
      ->excludes("--cases", "--filter", "--sample", "--by-family", "--variant", "--tunable");
  app.add_option("--seed", options.seed, "The seed of the first random request")
      ->type_name("S")
      ->needs("--random");
  app.add_option("-j,--jobs", options.jobs, "Threads, each with a device of its own")
      ->type_name("N")
      ->check(CLI::Range(1U, 256U).description(""));
}

void declare_bench(CLI::App& app, Options& options) {
  add_timing(app, options);
  add_model(app, options);
  add_choice(app, options);
  app.get_option("--tunable")->description("Set a tunable, or try each of NAME=A,B,C");
  add_profile(app, options);
  app.add_flag("--variants", options.variants, "Time every variant that accepts each case")
      ->excludes("--variant");
  app.add_flag("--passes", options.passes, "Also time each dispatch");
  app.add_flag("--no-check", options.no_check, "Do not compare outputs with the reference");
}

void declare_tune(CLI::App& app, Options& options) {
  options.destination = "wgk-profile.json";
  add_text(app, "-o,--output", options.destination, "FILE", "The profile to write or add to")
      ->capture_default_str();
  add_timing(app, options);
  app.get_option("OP")->required();
}

void declare_new(CLI::App& app, Options& options) {
  add_text(app, "NAME", options.op, "", "The folder to make, named [DOMAIN.]OPERATOR")->required();
}

void declare_pack(CLI::App& app, Options& options) {
  add_text(app, "OUT", options.destination, "", "The folder to write into")->required();
  add_text(app, "SOURCE", options.op, "",
           "An operator, a family or a folder of families; by default every built-in operator");
  app.add_flag("--extra-types", options.extra_types,
               "Keep the types beyond spec 2.1, which other loaders refuse");
  add_kernels(app, options);
}

void declare_verify(CLI::App& app, Options& options) {
  add_text(app, "PACKAGE", options.op, "", "A package's folder, or org/name@revision")->required();
  add_trust(app, options);
}

void declare_pull(CLI::App& app, Options& options) {
  add_text(app, "REPOSITORY", options.op, "", "org/name@revision")->required();
  add_trust(app, options);
}

struct Command {
  const char* name;
  const char* summary;
  void (*declare)(CLI::App&, Options&);
  Status (*run)(const Options&);
  const char* examples;
  Status (*run_on_model)(const Options&) = nullptr;
};

constexpr std::array commands{
    Command{"run", "Run an operator or a model", declare_run, run_command, R"(
  wgk run Softmax x='[1,2,3]'
  wgk run TopK x=logits.npy k=5 -o values=v.npy -o indices=i.npy
  wgk run LayerNormalization x=x.npy scale=model.safetensors:ln_f.weight -o y=y.npy
  wgk run ReduceSumSquare x=int32:'[[1,2],[3,4]]' axes='[0]' keepdims=0
  wgk run model.onnx inputs.npz -o logits=logits.npy)",
            run_model_command},
    Command{"explain", "Show the variant that a call takes, and why not the others",
            declare_explain, explain_command, R"(
  wgk explain Softmax x=random:float16:384x151936
  wgk explain TopK x=random:float32:1x151936 k=50 --without subgroups --wgsl
  wgk explain model.onnx input_ids=random:int64:1x128)",
            explain_model_command},
    Command{"generate", "Continue a prompt with a language model", declare_generate,
            generate_command, R"(
  wgk generate HuggingFaceTB/SmolLM2-135M-Instruct tokens='[1,4093,198]' --max-tokens 32
  wgk generate ./my-model tokens=prompt.npy --temperature 0.7 --seed 1 --weights int4)"},
    Command{"list", "List the operators, or describe one", declare_list, list_command, R"(
  wgk list
  wgk list TopK)"},
    Command{"devices", "List the adapters, the best first", add_device, devices_command, R"(
  wgk devices
  wgk devices --default-limits --without subgroups --json > phone.json)"},
    Command{"test", "Check operators against the reference", declare_test, test_command, R"(
  wgk test
  wgk test Softmax --filter float16
  wgk test --random 1000 --seed 7)"},
    Command{"bench", "Time operators against the speed of a copy", declare_bench, bench_command, R"(
  wgk bench Softmax
  wgk bench TopK x=random:float32:1x151936 k=50 --passes
  wgk bench Softmax --variants --batch-ms 2
  wgk bench model.onnx input_ids=random:int64:1x128)",
            bench_model_command},
    Command{"tune", "Find the fastest variants and tunables on this device", declare_tune,
            tune_command, R"(
  wgk tune Softmax -o profile.json
  wgk tune TopK x=random:float32:8x32000 k=40 -o profile.json
  wgk tune model.onnx input_ids=random:int64:1x128 -o profile.json)",
            tune_model_command},
    Command{"new", "Write a working package to start from", declare_new, new_command, R"(
  wgk new MyOp
  wgk new operators/ai.onnx.Celu)"},
    Command{"pack", "Write flat packages with their digests", declare_pack, pack_command, R"(
  wgk pack packages
  wgk pack packages my_family/)"},
    Command{"verify", "Check a package's digests, manifest, templates and cases", declare_verify,
            verify_command, R"(
  wgk verify packages/ai.onnx.Softmax)"},
    Command{"pull", "Fetch or update a package from the Hugging Face Hub", declare_pull,
            pull_command, R"(
  wgk pull webgpu-kernels/ai.onnx.Softmax@v1
  wgk pull someone/com.example.Op@main --trust-remote-code)"},
    Command{"export", "Write one call as plain WGSL and a JSON plan", declare_export,
            export_command, R"(
  wgk export Softmax x=random:float32:8x1000 -o softmax
  wgk export TopK x=random:float32:1x32000 k=40 --device phone.json -o top_k)"},
};

std::vector<std::string> option_names(const CLI::App& app) {
  std::vector<std::string> names;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_lnames()) {
      names.push_back("--" + name);
    }
  }
  return names;
}

/// CLI11 would list the words that it could not place, but not what was meant.
void refuse_extras(const CLI::App& app) {
  const std::vector<std::string> extras = app.remaining(true);
  const std::vector<CLI::App*> chosen = app.get_subcommands();
  for (const std::string& word : extras) {
    if (word == "--") {
      continue;
    }
    if (word.starts_with('-')) {
      throw UsageError(chosen.empty() || !app.remaining().empty()
                           ? fmt::format("{} must follow a command", word)
                           : unknown_name("option", word.substr(0, word.find('=')),
                                          option_names(*chosen.front())));
    }
    if (!chosen.empty()) {
      throw UsageError(fmt::format("unexpected argument \"{}\"", word));
    }
    std::vector<std::string> names;
    names.reserve(commands.size());
    for (const Command& command : commands) {
      names.emplace_back(command.name);
    }
    throw UsageError(unknown_name("command", word, names));
  }
}

Status dispatch(const Command& command, const Options& options) {
  const std::string& subject =
      options.op.empty() && !options.words.empty() ? options.words.front() : options.op;
  if (command.run_on_model != nullptr && names_model(subject)) {
    return command.run_on_model(options);
  }
  if (!options.packages.empty() || options.no_fuse) {
    throw UsageError("--package and --no-fuse are for models");
  }
  return command.run(options);
}

Status parse_and_run(int argc, const char* const* argv, std::string& help_command) {
  CLI::App app("Fast, portable GPU kernels for ONNX operators.", "wgk");
  app.get_formatter()->enable_footer_formatting(false);
  app.set_version_flag("--version", "wgk " WGK_VERSION_STRING);
  app.require_subcommand(0, 1)->allow_extras();
  app.footer("Example:\n  wgk run Softmax x='[1,2,3]'\n\nwgk COMMAND --help describes a command.");
  std::array<Options, commands.size()> options;
  for (std::size_t i = 0; i < commands.size(); ++i) {
    CLI::App& command = *app.add_subcommand(commands[i].name, commands[i].summary);
    command.group("Commands")->footer(std::string("Examples:") + commands[i].examples);
    command.preparse_callback(
        [&help_command, &command](std::size_t) { help_command += ' ' + command.get_name(); });
    commands[i].declare(command, options[i]);
    command.add_flag("--json", options[i].json, "Print the result as JSON");
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return Status::success;
  } catch (const CLI::ParseError& error) {
    refuse_extras(app);
    throw UsageError(error.what());
  }
  refuse_extras(app);
  for (std::size_t i = 0; i < commands.size(); ++i) {
    if (app.got_subcommand(commands[i].name)) {
      return dispatch(commands[i], options[i]);
    }
  }
  fmt::print(stderr, "{}", app.help());
  return Status::usage;
}

}  // namespace

int run_program(int argc, const char* const* argv) {
  // Each line leaves at once, into a file or a pipe too, so that a run cut short keeps its results.
  std::setvbuf(stdout, nullptr, _IOLBF, BUFSIZ);
  std::string help_command = "wgk";
  Status status = Status::failure;
  try {
    clean_up_on_interrupt();
    const Status result = parse_and_run(argc, argv, help_command);
    flush_output();
    status = result;
  } catch (const UsageError& error) {
    note(fmt::format("{}\nSee {} --help.", error.what(), help_command));
    status = Status::usage;
  } catch (const std::bad_alloc&) {
    note("out of host memory");
  } catch (const std::exception& error) {
    note(error.what());
  }
  return static_cast<int>(status);
}

}  // namespace wgk::cli
