// A server's side of the protocol, and what a client reads about a table.
#include <algorithm>

#include <tenon/io/component.hpp>
#include <tenon/sdk/shard_info.hpp>

#include "frameworks/transport/server/request_handler.hpp"
#include "test/fuzz/target.hpp"
#include "test/support/scratch.hpp"

namespace tenon::fuzz {
namespace {

using namespace transport;
using transport::wire::Kind;
using transport::wire::pack;

constexpr std::size_t region_size = 100'000;
constexpr std::byte filler{7};

/// Gives access to nothing, but has the server make stages.
class Open final : public transport::Component {
  struct Door final : Export {
    std::string grant(std::string_view /*client*/) override { return "key"; }
  };
  struct House final : Host {
    std::string admit(std::string_view /*client*/) override { return "host"; }
    std::unique_ptr<Export> publish(const Memory& /*memory*/) override { return std::make_unique<Door>(); }
  };

 public:
  using Component::Component;
  Rank query() override { return qualified("always"); }
  std::unique_ptr<Host> host(const Reach& /*reach*/) override { return std::make_unique<House>(); }
  std::unique_ptr<Link> link(const Reach& /*reach*/) override { return nullptr; }
};

TENON_LINKED_COMPONENT(open_component, Open, {.name = "open"});

class Bounded final : public transport::Source {
  void read(std::span<const io::Read> ranges) override {
    for (const auto& [offset, into] : ranges) {
      write(offset, into);
      std::ranges::fill(into, filler);
    }
  }
  void write(std::uint64_t offset, std::span<const std::byte> from) override {
    require(offset <= region_size && from.size() <= region_size - offset, "a source was asked for more than it has");
  }
};

const Context& context() {
  static const Context made = [] {
    const test::Scratch scratch;
    const Application application{.installation = {.name = "fuzz"},
                                  .frameworks = {&io::framework(), &transport::framework()},
                                  .components = {open_component}};
    Context it(application, {{"mca_base_component_path", scratch.path()},
                             {"transport_base_key_file", scratch.path("key")},
                             {"transport_base_chunk", "64k"},
                             {"transport_base_stage_memory", "1m"},
                             {"transport_base_batch_memory", "1m"}});
    (void)it.state<Engine>();
    return it;
  }();
  return made;
}

/// As `Connection` does it. A client that has seen a few pieces hangs up.
std::optional<Reply> say(RequestHandler& handler, Kind kind, std::string_view fields) {
  const transport::wire::Header header{kind, static_cast<std::uint32_t>(fields.size())};
  std::ranges::copy(std::as_bytes(std::span(fields)), handler.room_for(header).begin());
  std::optional<Reply> reply = handler.respond(header);
  for (int pieces = 0; handler.has_pending_reply(); ++pieces) {
    reply = pieces < 4 ? handler.next_reply() : throw Error(Code::bad_format, "hung up");
    const auto bulk = reply ? reply->bulk : std::span<const std::byte>();
    require(std::vector(bulk.begin(), bulk.end()).size() <= 65536, "a piece is larger than a chunk");
  }
  handler.rest();
  return reply;
}

void log_in(RequestHandler& handler, const Key& key) {
  const Reply hello = say(handler, Kind::hello, pack(transport::wire::version, "nonce")).value_or(Reply());
  transport::wire::Fields fields(hello.fields);
  fields.number();
  say(handler, Kind::prove, pack(key.proof(Side::client, "nonce" + fields.text()), "client", 1U));
}

/// Each frame is a byte for its kind, two for its size, and its fields. Kind 0 is a hello.
bool converse(bool has_key, std::string_view frames) {
  Service service(context(), 1U << 20U, {});
  std::vector<std::byte> fixed(region_size, filler);
  std::vector<std::byte> loose(region_size);
  service.regions.add({.info = {.name = "fixed", .size = region_size}, .memory = fixed});
  service.regions.add({.info = {.name = "loose", .size = region_size, .writable = true}, .memory = loose});
  service.regions.add({.info = {.name = "source", .size = region_size, .writable = true},
                       .source = std::make_shared<Bounded>(),
                       .threads = std::make_unique<sdk::Budget>(1)});
  RequestHandler handler(service, "client");
  if (has_key) {
    log_in(handler, service.engine.key);
  }
  bool refused = false;
  const bool lasted = accepts(Code::bad_format, [&] {
    while (frames.size() >= 3 && !handler.is_over()) {
      std::uint16_t size = 0;
      std::memcpy(&size, &frames[1], sizeof size);
      const std::string_view fields = frames.substr(3, size);
      const auto reply = say(handler, frames[0] == 0 ? Kind::hello : static_cast<Kind>(frames[0]), fields);
      refused |= reply && reply->kind == Kind::refused;
      frames.remove_prefix(3 + fields.size());
    }
  });
  static const std::vector<std::byte> untouched(region_size, filler);
  require(std::memcmp(fixed.data(), untouched.data(), region_size) == 0, "a read-only region was written to");
  require(handler.is_trusted() == has_key, "trust does not follow the key");
  return lasted && !refused;
}

/// The first byte says what follows: a table's statement, or the frames of a client with or without the key.
bool run(std::string_view input) {
  if (input.starts_with('T')) {
    return accepts(Code::bad_format, [&] {
      const std::string encoded = table::ShardInfo::decode(input.substr(1), 48).encode();
      require(table::ShardInfo::decode(encoded, 48).encode() == encoded, "a statement reads otherwise");
    });
  }
  return !input.empty() && converse(!input.starts_with('S'), input.substr(1));
}

template <class... Fields>
std::string frame(Kind kind, const Fields&... fields) {
  std::string packed;  // NOLINT(misc-const-correctness): changed unless there are no fields
  (transport::wire::append(packed, fields), ...);
  return std::string{kind == Kind::hello ? '\0' : static_cast<char>(kind), static_cast<char>(packed.size()), '\0'} +
         packed;
}

}  // namespace

Target wire() {
  const std::string offer = "K" + frame(Kind::offer, "open", "link");
  return {"wire",
          run,
          {"T" + table::ShardInfo{.dtype = "<f4", .row_shape = {3}, .rows = 4, .slice = {{0, 4}}}.encode(),
           "S" + frame(Kind::hello, 1U, "nonce"),
           offer + frame(Kind::ping) + frame(Kind::list) + frame(Kind::open, "fixed") + frame(Kind::reopen, 2U),
           offer + frame(Kind::allocate, "new", 99U) + frame(Kind::free, 5U) + frame(Kind::close, 5U),
           offer + frame(Kind::stage) + frame(Kind::read, 1U, 5U, 0U, 90'000U) + frame(Kind::more),
           offer + frame(Kind::stage) + frame(Kind::write, 2U, 5U, 10U, 70'000U),
           "K" + frame(Kind::gather, 3U, 0U, 8U, 400U, 200U, 199U, 0U) + frame(Kind::write, 3U, 0U, 1U, 8U, 0U)}};
}

}  // namespace tenon::fuzz
