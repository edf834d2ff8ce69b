# A user's project. .ci/steps builds it outside the checkout, against the archive and a git URL.
cmake_minimum_required(VERSION 3.25)
project(user LANGUAGES CXX)

if(WGK_URL)
  set(WGK_BUILD_HUB ON)
  include(FetchContent)
  FetchContent_Declare(wgk GIT_REPOSITORY ${WGK_URL} GIT_TAG main)
  FetchContent_MakeAvailable(wgk)
else()
  # A project that asks for an earlier version must find this one.
  find_package(wgk 0.0 REQUIRED COMPONENTS hub)
endif()

add_executable(user user.cpp)
target_link_libraries(user PRIVATE wgk::wgk)
add_executable(hub_user hub_user.cpp)
target_link_libraries(hub_user PRIVATE wgk::hub)
