#include <ipc_generated.h>

#include "components/table/arrow/column.hpp"
#include "test/fuzz/table_file.hpp"
#include "test/fuzz/target.hpp"

namespace tenon::fuzz {
namespace {

using Builder = flatbuffers::FlatBufferBuilder;
using Fields = std::vector<flatbuffers::Offset<ipc::Field>>;

std::vector<table::Member> parse(const table::Location& location) {
  const table::arrow::Contents contents = table::arrow::read_contents(*location.file, location.head);
  return members_of(table_context(), contents, location);
}

template <class T>
std::string packed(const std::vector<T>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(T)};
}

template <class Root>
std::string finished(Builder& builder, flatbuffers::Offset<Root> root) {
  builder.Finish(root);
  return {reinterpret_cast<const char*>(builder.GetBufferPointer()), builder.GetSize()};
}

std::string framed(const std::string& metadata) {
  return packed<std::uint32_t>({UINT32_MAX, static_cast<std::uint32_t>(metadata.size())}) + metadata;
}

/// A column of lists of bytes, and one of pairs of booleans.
flatbuffers::Offset<ipc::Schema> add_schema(Builder& it) {
  const auto field = [&](const char* name, ipc::Type kind, auto type, const Fields& children) {
    return ipc::CreateFieldDirect(it, name, true, kind, type.Union(), 0, &children);
  };
  const Fields fields{
      field("x", ipc::Type::List, ipc::CreateUnread(it), {field("", ipc::Type::Int, ipc::CreateInt(it, 8), {})}),
      field("y", ipc::Type::FixedSizeList, ipc::CreateFixedSizeList(it, 2),
            {field("", ipc::Type::Bool, ipc::CreateUnread(it), {})})};
  return ipc::CreateSchemaDirect(it, 0, &fields);
}

std::string batch(std::uint32_t first_length) {
  Builder it;
  const std::vector<ipc::Node> nodes{{2, 0}, {4, 0}, {2, 0}, {4, 0}};
  const std::vector<ipc::Buffer> buffers{{0, 0}, {0, 12}, {0, 0}, {12, 4}, {0, 0}, {0, 0}, {12, 1}};
  const auto header = ipc::CreateRecordBatchDirect(it, 2, &nodes, &buffers).Union();
  return framed(finished(it, ipc::CreateMessage(it, 4, ipc::Header::RecordBatch, header, 16))) +
         packed<std::uint32_t>({0, first_length, 4, 7});
}

std::string stream() {
  Builder it;
  return framed(finished(it, ipc::CreateMessage(it, 4, ipc::Header::Schema, add_schema(it).Union()))) + batch(2) +
         batch(2) + batch(1);
}

std::string file() {
  Builder it;
  const std::vector<ipc::Block> blocks{{8, 0, 16}};
  const std::string footer = finished(it, ipc::CreateFooterDirect(it, 4, add_schema(it), nullptr, &blocks));
  return "ARROW1  " + batch(2) + footer + packed<std::uint32_t>({static_cast<std::uint32_t>(footer.size())}) + "ARROW1";
}

}  // namespace

Target arrow_file() {
  return {"arrow_file", [](std::string_view input) { return gathers_from(input, parse, false); }, {stream(), file()}};
}

}  // namespace tenon::fuzz
