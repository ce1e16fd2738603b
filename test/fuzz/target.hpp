// A fuzz target gives any bytes to one parser, and aborts if what comes out is wrong.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <vector>

#include <tenon/base/error.hpp>

namespace tenon::fuzz {

struct Target {
  std::string name;
  /// Returns whether the parser accepted the input.
  bool (*run)(std::string_view input);
  /// Sound inputs to start from.
  std::vector<std::string> seeds;
};

[[gnu::weak]] Target arrow_file();  // It is built only with FlatBuffers.
Target gguf_file();
Target id_list();
Target lines_file();
Target manifest();
Target megatron_index();
Target npy_header();
Target param_file();
[[gnu::weak]] Target parquet_file();  // It is built only with Thrift.
Target safetensors_header();
Target tar_file();
Target torch_pickle();
Target torch_stream();
Target uri();
Target wire();
[[gnu::weak]] Target zarr_store();  // It is built only with libzip and zlib.

inline std::vector<Target> targets() {
  std::vector all{id_list(),      manifest(), megatron_index(), npy_header(), param_file(), safetensors_header(),
                  torch_pickle(), uri(),      wire(),           lines_file(), tar_file(),   torch_stream(),
                  gguf_file()};
  for (const auto optional : {arrow_file, parquet_file, zarr_store}) {
    if (optional != nullptr) {
      all.push_back(optional());
    }
  }
  return all;
}

inline void require(bool sound, std::string_view otherwise) {
  if (!sound) {
    std::fprintf(stderr, "wrong: %s\n", std::string(otherwise).c_str());
    std::abort();
  }
}

/// Whether `call` returned. It may throw only an `Error` with this code.
template <class Call>
bool accepts(Code refusal, Call call) try {
  call();
  return true;
} catch (const Error& error) {
  require(error.code() == refusal, error.what());
  return false;
}

}  // namespace tenon::fuzz
