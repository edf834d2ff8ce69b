#include <fmt/format.h>

#include <cmath>

#include "cli/program.hpp"
#include "io/tensor_file.hpp"

namespace wgk::test {
namespace {

using doctest::Contains;

template <class T>
std::string npy(const std::vector<T>& values) {
  std::string header = io::npy_header(DType::int64, {std::ssize(values)});
  if constexpr (std::is_floating_point_v<T>) {
    header.replace(header.find("i8"), 2, sizeof(T) == 8 ? "f8" : "f4");
  }
  return header.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

std::string one_case(const std::string& x, const std::string& y = R"("file": "data/y.npy")") {
  return fmt::format(
      R"({{"cases": [{{"name": "c", "inputs": {{"x": {{{}}}}}, "outputs": {{"y": {{{}}}}}}}]}})", x,
      y);
}

/// `Op` doubles its input.
struct WithFiles : Workspace {
  WithFiles() {
    run("new Op");
    write("Op/data/x.npy", npy<float>({0.1F, -3, -HUGE_VALF}));
    write("Op/data/y.npy", npy<double>({0.2, -6, -HUGE_VAL}));
    write("Op/test.json", one_case(R"("file": "data/x.npy")"));
  }
};

TEST_CASE_FIXTURE(WithFiles, "a case takes its input and its answer from files") {
  CHECK(output("test ./Op") == Contains("1 passed"));
  CHECK(output("test ./Op --cases Op/test.json") == Contains("1 passed"));
  write("Op/test.json", one_case(R"("file": "data/x.npy", "dtype": "float16")"));
  CHECK(output("test ./Op") == Contains("1 passed"));
  write("Op/data/y.npy", npy<double>({0.2, -7, 0}));
  CHECK(wgk("test ./Op").out == Contains("y[1] is -6, wanted -7"));
}

TEST_CASE_FIXTURE(WithFiles, "packing lists the files' values") {
  run("pack out ./Op");
  std::filesystem::remove_all(*this / "Op");
  const doctest::String cases = read("out/com.example.Op/build/webgpu/test.json").c_str();
  CHECK(cases == Contains(R"(-6.0,"-Infinity"])"));
  CHECK(cases != Contains("file"));
  CHECK(output("test out/com.example.Op") == Contains("1 passed"));
}

TEST_CASE_FIXTURE(WithFiles, "64-bit integers in files stay exact") {
  constexpr std::int64_t large = (std::int64_t{1} << 60) + 1;
  write("cases/x.npy", npy<std::int64_t>({large, large - 1}));
  write("cases/y.npy", npy<std::int64_t>({large}));
  write("cases/test.json", one_case(R"("file": "x.npy")", R"("file": "y.npy")"));
  CHECK(output("test ReduceMax --cases cases/test.json --sample") == Contains("1 passed"));
  CHECK(wgk("test ReduceMin --cases cases/test.json --sample").out ==
        Contains("0 passed, 1 failed"));
}

TEST_CASE_FIXTURE(WithFiles, "a tensor file must be sound, and inside the package") {
  write("outside.npy", npy<float>({1, 2, 3}));
  write("Op/text.npy", "This is no NumPy file.");
  std::filesystem::create_symlink(*this / "outside.npy", *this / "Op/link.npy");
  for (const auto& [x, cause] :
       Files{{R"("file": "../outside.npy")", "leaves the package's folder"},
             {R"("file": "link.npy")", "a link that leaves the folder"},
             {R"("file": "data/xx.npy")", R"(did you mean "x.npy")"},
             {R"("file": "text.npy")", "text.npy"},
             {R"("file": 3)", "inputs.x.file"},
             {R"("file": "data/x.npy", "shape": [4])", "has the shape [3]"},
             {R"("file": "data/x.npy", "dist": "normal")", "either a file or data"}}) {
    write("Op/test.json", one_case(x));
    for (const std::string command : {"verify", "pack out", "test --cases Op/test.json"}) {
      CHECK(refusal(command + " ./Op") == Contains(cause.c_str()));
    }
  }
  CHECK_FALSE(exists(*this / "out"));
}

}  // namespace
}  // namespace wgk::test
