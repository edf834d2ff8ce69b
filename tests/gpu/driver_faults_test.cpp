#include <dlfcn.h>

#include <cstdlib>
#include <future>
#include <optional>

#include "api/interruption.hpp"
#include "application.hpp"
#include "model/llama.hpp"
#include "runtime/tensors.hpp"

namespace wgk::test {
namespace {

// While it lives, devices are opened on faulty_driver.cpp.
class FaultyDriver {
 public:
  FaultyDriver() {
    if (const char* chosen = std::getenv("VK_DRIVER_FILES")) {
      before_ = chosen;
    }
    setenv("VK_DRIVER_FILES", (folder_ / "faulty.json").c_str(), 1);
  }
  FaultyDriver(const FaultyDriver&) = delete;
  FaultyDriver& operator=(const FaultyDriver&) = delete;
  ~FaultyDriver() {
    before_ ? setenv("VK_DRIVER_FILES", before_->c_str(), 1) : unsetenv("VK_DRIVER_FILES");
  }

  /// The newest device finishes nothing more, and is lost when it has been asked `polls` times.
  void hang(int polls) const { set("hang", polls); }
  void set(const char* fault, int count) const {
    reinterpret_cast<void (*)(int)>(dlsym(library_, fault))(count);
  }

 private:
  Device lavapipe_ = new_device({.adapter = "llvmpipe"});
  void* library_ = dlopen(WGK_FAULTY_DRIVER, RTLD_NOW);
  TempFolder folder_{
      Files{{"faulty.json", R"({"file_format_version": "1.0.1", "ICD": {"api_version": "1.3.0",
                                "library_path": ")" WGK_FAULTY_DRIVER R"("}})"}}};
  std::optional<std::string> before_;
};

// More polls than the submits of one call make, so that the loss comes during a wait.
constexpr int long_hang = 100;

void check_lost(const std::function<void()>& action) {
  check_throws(ErrorCode::device_lost, {"lost"}, action);
}

/// Loads and runs a model with a large weight, and then loads a language model and generates.
std::pair<Floats, std::vector<Token>> use_models(const Device& gpu) {
  static const TempFolder folder(llama_files(1));
  static const ModelFile file = [] {
    Net net;
    return net.file({net("Gather", {net.weight({1 << 20}), net.input("i", {1}, DType::int64)})});
  }();
  const Tensors outputs = Model(gpu, file).run({{"i", gpu.upload(Longs{-1}, {1})}});
  std::pair<Floats, std::vector<Token>> results{outputs.begin()->second.read<float>(), {}};
  const LanguageModel model(gpu, folder.path(), {.context = 16, .chunk = 1});
  std::ranges::copy(model.generate({1}, {.max_tokens = 6}), std::back_inserter(results.second));
  return results;
}

}  // namespace

TEST_CASE_FIXTURE(FaultyDriver, "a fault while loading, running or generating is an error") {
  const auto wanted = use_models(new_device());
  for (const char* fault : {"hang_after", "run_out_after"}) {
    int failures = 0;
    for (int count = 0;; count += 1 + count * (sanitizer_slowdown > 1 ? 6 : 1) / 2) {
      INFO(std::string(fault), " ", count);
      const Device gpu = new_device();
      set(fault, count);
      try {
        const auto got = use_models(gpu);
        CHECK(got == wanted);
        set(fault, -1);
        break;
      } catch (const Error& error) {
        CHECK((error.code() == ErrorCode::device_lost || error.code() == ErrorCode::out_of_memory));
        ++failures;
      }
      set(fault, -1);
    }
    CHECK(failures >= 2);
  }
  CHECK(use_models(new_device()) == wanted);
}

TEST_CASE_FIXTURE(FaultyDriver, "running out of memory is an error, and the device survives it") {
  const Device gpu = new_device();
  const Tensor pending = toy(gpu, "add")({.inputs = {{"x", upload_row(gpu, Floats{1})}}}).at("y");
  Tensor large = gpu.allocate(DType::float32, {1 << 27});
  check_throws(ErrorCode::out_of_memory, {"536870912 bytes"},
               [&] { (void)gpu.allocate(DType::float32, {1 << 27}); });
  CHECK(pending.read<float>() == Floats{2});
  check_still_works(gpu);

  // Memory that only the pool holds is not missed.
  large = {};
  CHECK(gpu.statistics().pooled_bytes >= 1 << 29);
  CHECK_NOTHROW(large = gpu.allocate(DType::float32, {1 << 27}));
}

TEST_CASE_FIXTURE(FaultyDriver, "a GPU that hangs is a lost device, and a new one works") {
  {
    const Device gpu = new_device();
    const Kernel add = toy(gpu, "add");
    const Tensor x = upload_row(gpu, Floats{1});
    const Tensor y = add({.inputs = {{"x", x}}}).at("y");
    SUBCASE("during a read") {
      hang(long_hang);
      check_lost([&] { (void)y.read<float>(); });
    }
    SUBCASE("during a wait") {
      hang(long_hang);
      check_lost([&] { gpu.wait(); });
    }
    SUBCASE("while submits queue up") {
      hang(long_hang);
      check_lost([&] {
        for (int call = 0; call < 10; ++call) {
          add({.inputs = {{"x", x}}});
          gpu.submit();
        }
      });
    }
    SUBCASE("before a submit") {
      hang(1);
      check_lost([&] { gpu.submit(); });
    }
    check_lost([&] { (void)y.read<float>(); });
    check_lost([&] { x.write(Floats{2}); });
    check_lost([&] { gpu.wait(); });
  }
  check_still_works(new_device());
}

TEST_CASE_FIXTURE(FaultyDriver, "an interruption ends any wait, and no work is lost") {
  struct Interrupted {};
  const Device gpu = new_device();
  const Kernel add = toy(gpu, "add");
  const Tensor x = upload_row(gpu, Floats{1});
  const Tensor y = add({.inputs = {{"x", x}}}).at("y");
  hang(1'000'000);
  {
    const api::Interruption interruption([] { throw Interrupted(); });
    SUBCASE("a read") { CHECK_THROWS_AS((void)x.read<float>(), Interrupted); }
    SUBCASE("a wait") { CHECK_THROWS_AS(gpu.wait(), Interrupted); }
    SUBCASE("submits that queue up") {
      const auto submit_for_ever = [&] {
        while (true) {
          add({.inputs = {{"x", x}}, .outputs = {{"y", y}}});
          gpu.submit();
        }
      };
      CHECK_THROWS_AS(submit_for_ever(), Interrupted);
    }
    SUBCASE("for another thread") {
      const api::Locked held(*runtime::Access::context(gpu));
      auto waiting = std::async(std::launch::async, [&] {
        const api::Interruption own([] { throw Interrupted(); });
        gpu.submit();
      });
      CHECK_THROWS_AS(waiting.get(), Interrupted);
    }
  }
  hang(0);
  CHECK(y.read<float>() == Floats{2});
  check_still_works(gpu);
}

TEST_CASE_FIXTURE(FaultyDriver, "a GPU may hang while its last handle goes") {
  {
    const Device gpu = new_device();
    toy(gpu, "add")({.inputs = {{"x", upload_row(gpu, Floats{1})}}});
    hang(long_hang);
  }
  check_still_works(new_device());
}

TEST_CASE_FIXTURE(FaultyDriver, "a hang is an error on a device adopted with its instance") {
  const Application application;
  const Device gpu = Device::adopt(application.device(), nullptr, application.instance());
  const Tensor y = toy(gpu, "add")({.inputs = {{"x", upload_row(gpu, Floats{1})}}}).at("y");
  hang(long_hang);
  check_lost([&] { (void)y.read<float>(); });
}

}  // namespace wgk::test
