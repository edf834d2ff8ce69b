// Links wgk::hub alone, which must bring wgk::wgk with it.
#include <wgk/hub.hpp>

int main() { return wgk::hub::load(wgk::Device(), "Softmax").name() == "ai.onnx.Softmax" ? 0 : 1; }
