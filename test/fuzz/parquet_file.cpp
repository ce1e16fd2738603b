#include <thrift/protocol/TCompactProtocol.h>
#include <thrift/transport/TBufferTransports.h>

#include "components/table/parquet/file.hpp"
#include "components/table/parquet/metadata.hpp"
#include "test/fuzz/table_file.hpp"
#include "test/fuzz/target.hpp"

namespace tenon::fuzz {
namespace {

using namespace std::string_literals;
using namespace tenon::parquet;

std::vector<table::Member> parse(const table::Location& location) {
  return table::parquet::members_of(table_context(), location);
}

template <class Struct>
std::string encoded(const Struct& value) {
  const auto buffer = std::make_shared<apache::thrift::transport::TMemoryBuffer>();
  apache::thrift::protocol::TCompactProtocol protocol(buffer);
  value.write(&protocol);
  return buffer->getBufferAsString();
}

std::string word(std::size_t number) { return {reinterpret_cast<const char*>(&number), 4}; }

Element element(const char* name, int repetition, int children, int converted = -1) {
  Element made;
  std::tie(made.name, made.repetition, made.children, made.converted) = std::tie(name, repetition, children, converted);
  return made;
}

std::string page(PageHeader header, PageKind::type kind, const std::string& body) {
  header.kind = kind;
  header.stored_size = header.decoded_size = static_cast<std::int32_t>(body.size());
  return encoded(header) + body;
}

/// Two lists of one and two values, which `values` has in that encoding.
std::string file(Physical::type physical, Encoding::type encoding, const std::string& values, bool is_v2,
                 const std::string& dictionary = "") {
  const std::string repetitions = "\x03\x04";
  const std::string definitions = "\x06\x03";
  PageHeader header;
  header.dictionary.values = 2;
  header.data.values = header.data_v2.values = 3;
  header.data.encoding = header.data_v2.encoding = encoding;
  header.data.definition_encoding = header.data.repetition_encoding = Encoding::RLE;
  header.data_v2.definition_size = header.data_v2.repetition_size = 2;
  std::string bytes = "PAR1" + (dictionary.empty() ? "" : page(header, PageKind::DICTIONARY, dictionary));
  OffsetIndex index;
  index.pages.emplace_back().offset = std::ssize(bytes);
  bytes += is_v2 ? page(header, PageKind::DATA_V2, repetitions + definitions + values)
                 : page(header, PageKind::DATA, word(2) + repetitions + word(2) + definitions + values);
  index.pages.back().size = static_cast<std::int32_t>(std::ssize(bytes) - index.pages.back().offset);

  Footer footer;
  footer.schema = {element("", 0, 1), element("x", Repetition::OPTIONAL, 1, Converted::LIST),
                   element("list", Repetition::REPEATED, 1), element("item", Repetition::OPTIONAL, 0)};
  footer.schema.back().physical = physical;
  footer.groups.emplace_back().rows = 2;
  ChunkInfo& chunk = footer.groups.back().chunks.emplace_back();
  chunk.metadata.values = 3;
  chunk.metadata.data_offset = 4;
  chunk.metadata.stored_size = chunk.metadata.decoded_size = std::ssize(bytes) - 4;
  if (is_v2) {
    chunk.index_offset = std::ssize(bytes);
    chunk.index_size = static_cast<std::int32_t>(encoded(index).size());
    bytes += encoded(index);
  }
  return bytes + encoded(footer) + word(encoded(footer).size()) + "PAR1";
}

}  // namespace

Target parquet_file() {
  const std::string positions = "\x01\x03\x05";
  const std::string ones = "\x08\x01\x03\x02\x00\x00"s;  // As differences.
  return {"parquet_file",
          [](std::string_view input) { return gathers_from(input, parse, false); },
          {file(Physical::FLOAT, Encoding::PLAIN, "abcdefghijkl", false),
           file(Physical::FLOAT, Encoding::BYTE_STREAM_SPLIT, "abcdefghijkl", true),
           file(Physical::INT32, Encoding::RLE_DICTIONARY, positions, true, "abcdefgh"),
           file(Physical::INT64, Encoding::DELTA_BINARY_PACKED, ones, false),
           file(Physical::BOOLEAN, Encoding::RLE, word(2) + "\x03\x05", true),
           file(Physical::BYTE_ARRAY, Encoding::RLE_DICTIONARY, positions, false, word(1) + "a" + word(0)),
           file(Physical::BYTE_ARRAY, Encoding::DELTA_LENGTH_BYTE_ARRAY, ones + "abc", true)}};
}

}  // namespace tenon::fuzz
