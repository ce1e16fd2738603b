#include "components/table/zarr/hierarchy.hpp"
#include "test/fuzz/table_file.hpp"
#include "test/fuzz/target.hpp"

namespace tenon::fuzz {
namespace {

using namespace std::string_literals;
namespace zarr = table::zarr;

/// The file's first line is the metadata of an array, and the rest is each of its chunks or shards.
class Store final : public zarr::Store {
 public:
  explicit Store(const table::Location& location)
      : file_(*location.file), line_(location.head.substr(0, location.head.find('\n')).size()) {}

  [[nodiscard]] std::optional<zarr::Object> open(const std::string& key) const override {
    const std::uint64_t rest = std::min(line_ + 1, file_.size());
    return zarr::Object{
        file_, key.ends_with("zarr.json") ? io::ByteRange{0, line_} : io::ByteRange{rest, file_.size() - rest}};
  }
  [[nodiscard]] std::optional<std::vector<std::string>> directories(const std::string& /*prefix*/) const override {
    return std::nullopt;
  }
  [[nodiscard]] bool is_one_file() const override { return true; }

 private:
  storage::Reader file_;
  std::uint64_t line_;
};

/// Long numbers only make chunks that are slow to fill.
bool run(std::string_view input) {
  const std::string_view line = input.substr(0, input.find('\n'));
  return std::ranges::count_if(line, [](char it) { return it >= '0' && it <= '9'; }) <= 14 &&
         gathers_from(
             input,
             [](const table::Location& it) {
               return zarr::members_of(table_context(), std::make_shared<Store>(it), it);
             },
             false);
}

std::string version_3(const std::string& type, const std::string& codecs) {
  return R"({"zarr_format":3,"node_type":"array","shape":[3,2],"chunk_key_encoding":"default",)"
         R"("chunk_grid":{"name":"regular","configuration":{"chunk_shape":[2,1]}},"data_type":)" +
         type + R"(,"codecs":[)" + codecs + "]}\n";
}

}  // namespace

Target zarr_store() {
  const std::string sharded =
      R"({"name":"sharding_indexed","configuration":{"chunk_shape":[1,1],"codecs":["bytes"],"index_codecs":["bytes"]}})";
  const std::string version_2 = R"({"zarr_format":2,"node_type":"array","shape":[3,2],"chunks":[1,2],"order":"F",)";
  return {
      "zarr_store",
      run,
      {version_3(R"("float16","fill_value":NaN)", R"({"name":"transpose","configuration":{"order":[1,0]}},"bytes")") +
           "abcd",
       version_3(R"("int8","fill_value":7)", sharded) + "a" + std::string(8, '\0') + "\1" + std::string(7, '\0') +
           std::string(16, '\xFF'),
       version_3(R"("string")", R"("vlen-utf8")") + "\2\0\0\0\1\0\0\0x\0\0\0\0"s,
       version_2 + R"("dtype":[["a","|u1",[2]]],"fill_value":"AAE="})" + "\nabcd",
       version_2 + R"("dtype":">U1","fill_value":"é"})" + "\nabcdefgh"}};
}

}  // namespace tenon::fuzz
