# Pulling packages is a library of its own, so that wgk::wgk needs no HTTP.
find_package(CURL 7.85 REQUIRED)

add_library(wgk_hub)
add_library(wgk::hub ALIAS wgk_hub)
wgk_add_layers(wgk_hub src/hub)
set_target_properties(wgk_hub PROPERTIES
  EXPORT_NAME hub POSITION_INDEPENDENT_CODE ON DEFINE_SYMBOL "")
wgk_reuse_precompiled(wgk_hub wgk)
target_link_libraries(wgk_hub PUBLIC wgk
  PRIVATE $<BUILD_INTERFACE:wgk_internal> fmt::fmt CURL::libcurl)
