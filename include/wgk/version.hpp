#pragma once

// CMakeLists.txt and pyproject.toml read these three lines.
#define WGK_VERSION_MAJOR 0
#define WGK_VERSION_MINOR 1
#define WGK_VERSION_PATCH 0

#define WGK_DETAIL_QUOTE(text) #text
#define WGK_DETAIL_VERSION(major, minor, patch) \
  WGK_DETAIL_QUOTE(major) "." WGK_DETAIL_QUOTE(minor) "." WGK_DETAIL_QUOTE(patch)

/// "MAJOR.MINOR.PATCH", as a string literal.
#define WGK_VERSION_STRING \
  WGK_DETAIL_VERSION(WGK_VERSION_MAJOR, WGK_VERSION_MINOR, WGK_VERSION_PATCH)
