#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>

#include "hub/http.hpp"

namespace wgk::hub {

/// The contents of one file, in huggingface_hub's cache.
struct Blob {
  std::filesystem::path path;
  std::filesystem::path lock;
  std::string etag;  ///< As a rule the SHA-256 of the contents, or their SHA-1 as Git takes it.
  std::uint64_t size = 0;
};

/// Whether a file, or what it links to, exists and has this size.
bool has_size(const std::filesystem::path& file, std::uint64_t size);

/// Downloads the blob under its lock, unless it is there. It takes its name only once it is
/// checked; an unfinished one is kept for the next call.
void download(Client& client, const std::string& address, const Blob& blob,
              const std::function<void(std::uint64_t done)>& progress);

}  // namespace wgk::hub
