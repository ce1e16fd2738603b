// The contract of `codec` components. Only for the codecs that Tenon knows is there a sample to decode.
#include <algorithm>

#include <tenon/codec/component.hpp>

#include "utils/tenon_check/check.hpp"

namespace tenon::check {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view text = "Tenon gathers rows by id. Tenon gathers rows by id. Tenon gathers rows by id. ";

struct Sample {
  std::string_view codec;
  std::string_view stored;
};

constexpr std::array known_samples{
    Sample{"snappy",
           "\x4e\x64\x54\x65\x6e\x6f\x6e\x20\x67\x61\x74\x68\x65\x72\x73\x20\x72\x6f\x77\x73\x20\x62\x79\x20\x69"
           "\x64\x2e\x20\xce\x1a\x00"sv},
    Sample{"zstd",
           "\x28\xb5\x2f\xfd\x20\x4e\x0d\x01\x00\xd0\x54\x65\x6e\x6f\x6e\x20\x67\x61\x74\x68\x65\x72\x73\x20\x72"
           "\x6f\x77\x73\x20\x62\x79\x20\x69\x64\x2e\x20\x01\x00\xa6\xcf\x39\x06"sv},
    Sample{"lz4",
           "\xff\x0b\x54\x65\x6e\x6f\x6e\x20\x67\x61\x74\x68\x65\x72\x73\x20\x72\x6f\x77\x73\x20\x62\x79\x20\x69"
           "\x64\x2e\x20\x1a\x00\x1c\x50\x20\x69\x64\x2e\x20"sv},
    Sample{"lz4_frame",
           "\x04\x22\x4d\x18\x60\x40\x82\x25\x00\x00\x00\xff\x0b\x54\x65\x6e\x6f\x6e\x20\x67\x61\x74\x68\x65\x72"
           "\x73\x20\x72\x6f\x77\x73\x20\x62\x79\x20\x69\x64\x2e\x20\x1a\x00\x1c\x50\x20\x69\x64\x2e\x20\x00\x00"
           "\x00\x00"sv},
    Sample{"brotli",
           "\x1b\x4d\x00\x00\xc4\xce\x96\xea\x85\xa4\x25\xa1\x30\x86\xc2\xc6\x97\x2f\x7f\x0a\xaa\x6a\x3d\x7b\x4f"
           "\x23\xe4\xa5\xef\x4d\xe9\x70\xe8\x47\x19\x41\x01"sv},
    Sample{"gzip",
           "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x0b\x49\xcd\xcb\xcf\x53\x48\x4f\x2c\xc9\x48\x2d\x2a\x56\x28"
           "\xca\x2f\x2f\x56\x48\xaa\x54\xc8\x4c\xd1\x53\x08\x21\x43\x06\x00\x95\xad\xad\x71\x4e\x00\x00\x00"sv},
    Sample{"zlib",
           "\x78\x9c\x0b\x49\xcd\xcb\xcf\x53\x48\x4f\x2c\xc9\x48\x2d\x2a\x56\x28\xca\x2f\x2f\x56\x48\xaa\x54\xc8"
           "\x4c\xd1\x53\x08\x21\x43\x06\x00\x57\xb9\x1b\x9a"sv},
    Sample{"deflate",
           "\x0b\x49\xcd\xcb\xcf\x53\x48\x4f\x2c\xc9\x48\x2d\x2a\x56\x28\xca\x2f\x2f\x56\x48\xaa\x54\xc8\x4c\xd1"
           "\x53\x08\x21\x43\x06\x00"sv}};

/// A copy of exactly that size, so that a sanitizer sees a read past its end.
std::vector<std::byte> bytes_of(std::string_view stored) {
  const auto bytes = std::as_bytes(std::span(stored));
  return {bytes.begin(), bytes.end()};
}

/// Null unless the component under test is the one for that key, or a layer around it.
const codec::Component* serving(const Run& run, const Context& context, std::string_view key) try {
  const auto& component = context.select<codec::Component>(key);
  return run.is_layer || component.innermost().name() == "codec/" + run.name ? &component : nullptr;
} catch (const Error&) {
  return nullptr;
}

/// Calls `check` for each codec that the component serves. Where there is no sample, that is empty.
void for_each_codec(const Run& run, bool needs_sample,
                    const std::function<void(const codec::Component&, const Sample&)>& check) {
  const Context context = run.context();
  bool has_run = false;
  for (const std::string& key : context.keys(codec::Component::framework_name)) {
    const auto* const known = std::ranges::find(known_samples, key, &Sample::codec);
    const codec::Component* const component = serving(run, context, key);
    if (component != nullptr && (known != known_samples.end() || !needs_sample)) {
      check(*component, known != known_samples.end() ? *known : Sample{key, ""});
      has_run = true;
    }
  }
  if (!has_run) {
    throw Skipped("tenon_check has no sample of its codecs");
  }
}

void require_text(const codec::Component& component, const Sample& sample) {
  std::string out(text.size() + 9, '?');
  out.resize(component.decode({sample.codec, bytes_of(sample.stored)}, writable(out)));
  require_equal(out, text, sample.codec);
}

void decodes(Run& run) { for_each_codec(run, true, require_text); }

void refuses_wrong_sizes(Run& run) {
  for_each_codec(run, true, [](const codec::Component& component, const Sample& sample) {
    const auto decode = [&](std::size_t stored, std::size_t size) {
      std::vector<std::byte> out(size);
      component.decode_exactly({sample.codec, bytes_of(sample.stored.substr(0, stored))}, out);
    };
    require_error(
        "decoding into too little room", [&] { decode(sample.stored.size(), text.size() - 1); }, Code::bad_format);
    require_error(
        "decoding a block that is cut short", [&] { decode(sample.stored.size() - 2, text.size()); }, Code::bad_format);
  });
}

void gives_a_start(Run& run) {
  for_each_codec(run, true, [](const codec::Component& component, const Sample& sample) {
    for (std::size_t size = 1; size <= sample.stored.size(); ++size) {
      std::string out(size, '?');
      out.resize(component.decode_start({sample.codec, bytes_of(sample.stored.substr(0, size))}, writable(out)));
      require(text.starts_with(out), "the start of a block is wrong");
    }
  });
}

/// What the seek points lead to. Empty if there are none.
std::string by_seek_points(const codec::Component& component, const Sample& sample) {
  std::vector<codec::SeekPoint> points = component.seek_points({sample.codec, bytes_of(sample.stored)}, text.size());
  points.push_back({text.size(), 0});
  std::string found;
  for (std::size_t i = 0; i + 1 < points.size(); ++i) {
    const std::uint64_t size = std::uint64_t{points[i + 1].decoded} - points[i].decoded;
    require(points[i].decoded == found.size() && size <= text.size() && points[i].stored + size <= sample.stored.size(),
            "a seek point lies outside the block");
    found += sample.stored.substr(points[i].stored, size);
  }
  return found;
}

void finds_literals(Run& run) {
  for_each_codec(run, true, [](const codec::Component& component, const Sample& sample) {
    require_equal(by_seek_points(component, sample), component.has_seek_points(sample.codec) ? text : "",
                  "its seek points");
  });
}

void survives_damage(Run& run) {
  for_each_codec(run, false, [&](const codec::Component& component, const Sample& sample) {
    for (int round = 0; round < 5000; ++round) {
      std::string damaged(sample.stored.empty() ? text : sample.stored);
      for (int change = 0; change <= round % 4; ++change) {
        damaged[run.random() % damaged.size()] = static_cast<char>(run.random());
      }
      std::string out(text.size(), '?');
      require(component.decode_start({sample.codec, bytes_of(damaged)}, writable(out)) <= out.size(),
              "it wrote too much");
      const std::string verbatim = by_seek_points(component, {sample.codec, damaged});
      try {
        component.decode_exactly({sample.codec, bytes_of(damaged)}, writable(out));
      } catch (const Error& error) {
        require(error.code() == Code::bad_format, "damage gives another error than bad_format");
        continue;
      }
      require(verbatim.empty() || verbatim == out, "its seek points lead to other bytes than it decodes");
    }
  });
}

void serves_threads_and_children(Run& run) {
  for_each_codec(run, true, [](const codec::Component& component, const Sample& sample) {
    on_threads(6, [&](Random&) { require_text(component, sample); });
    in_forked_child([&] { require_text(component, sample); });
  });
}

constexpr std::array checks{Check{"decodes a sample", decodes},
                            Check{"refuses too little room, and a block that is cut short", refuses_wrong_sizes},
                            Check{"gives the right start of a block", gives_a_start},
                            Check{"has seek points if it says so, and they are right", finds_literals},
                            Check{"survives damage", survives_damage},
                            Check{"works on many threads, and in a forked child", serves_threads_and_children}};

}  // namespace

Suite codec_suite() { return checks; }

}  // namespace tenon::check
