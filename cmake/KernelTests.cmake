# The kernel suites, each a run of `wgk test`.

function(wgk_add_suite name)
  add_test(NAME ${name} COMMAND wgk_cli test ${ARGN} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endfunction()

# One process a family, so that its operators share a device and pipelines. The first in family.json
# runs the cases that they share. Each case on every variant is left to the slow checks.
file(GLOB families CONFIGURE_DEPENDS kernels/*/family.json)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${families})
foreach(file IN LISTS families)
  string(REGEX REPLACE ".*/([^/]+)/family.json" "\\1" family ${file})
  wgk_add_suite(kernels.${family} kernels/${family} --sample --by-family)
  set_tests_properties(kernels.${family} PROPERTIES COST 100)
endforeach()

# Lavapipe's subgroups are as wide as its vectors. Other adapters ignore the variable. Random
# requests also go without subgroups and take default limits; the slow checks add whole suites.
# The core operators' traversals are those that the size of a subgroup changes most.
set(core_operators Softmax LayerNormalization ReduceSumSquare ArgMin TopK)
foreach(bits 128 512)
  math(EXPR lanes "${bits} / 32")
  wgk_add_suite(random.subgroups-of-${lanes} ${core_operators} --random 240 --seed ${bits}0)
  set_tests_properties(random.subgroups-of-${lanes} PROPERTIES
    ENVIRONMENT LP_NATIVE_VECTOR_WIDTH=${bits})
endforeach()
wgk_add_suite(random.every-operator --random 480 --seed 2560)

# A line's workgroups must fit one dimension of the grid.
wgk_add_suite(device.narrow-grid Softmax --filter shared-many-slices --sample
  --limit maxComputeWorkgroupsPerDimension=8)

# Only workgroup memory that is not a power of two leaves room for TopK's draft beside a whole tile.
wgk_add_suite(device.odd-memory TopK --filter vocabulary-float16-random
  --limit maxComputeWorkgroupStorageSize=24576)
