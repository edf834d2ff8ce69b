#pragma once

#include "wgk/device.hpp"
#include "wgk/device_info.hpp"
#include "wgk/error.hpp"
#include "wgk/kernel.hpp"
#include "wgk/language_model.hpp"
#include "wgk/model.hpp"
#include "wgk/operators.hpp"
#include "wgk/tensor.hpp"
#include "wgk/types.hpp"
#include "wgk/value.hpp"
#include "wgk/version.hpp"
