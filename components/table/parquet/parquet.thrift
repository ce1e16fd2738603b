// What Tenon reads of Parquet's metadata. Thrift goes by the numbers, which are the format's, and skips other fields.
namespace cpp tenon.parquet

enum Physical {
  BOOLEAN = 0, INT32 = 1, INT64 = 2, INT96 = 3, FLOAT = 4, DOUBLE = 5, BYTE_ARRAY = 6, FIXED_LEN_BYTE_ARRAY = 7
}
enum Repetition { REQUIRED = 0, OPTIONAL = 1, REPEATED = 2 }
// Older writers give only this, in place of a logical type.
enum Converted {
  UTF8 = 0, MAP = 1, MAP_KEY_VALUE = 2, LIST = 3, ENUM = 4, DECIMAL = 5, DATE = 6, TIME_MILLIS = 7, TIME_MICROS = 8,
  TIMESTAMP_MILLIS = 9, TIMESTAMP_MICROS = 10, UINT_8 = 11, UINT_16 = 12, UINT_32 = 13, UINT_64 = 14, INT_8 = 15,
  INT_16 = 16, INT_32 = 17, INT_64 = 18, JSON = 19, BSON = 20, INTERVAL = 21
}
enum Encoding {
  PLAIN = 0, PLAIN_DICTIONARY = 2, RLE = 3, BIT_PACKED = 4, DELTA_BINARY_PACKED = 5, DELTA_LENGTH_BYTE_ARRAY = 6,
  DELTA_BYTE_ARRAY = 7, RLE_DICTIONARY = 8, BYTE_STREAM_SPLIT = 9
}
enum PageKind { DATA = 0, INDEX = 1, DICTIONARY = 2, DATA_V2 = 3 }

// The fields that have these enums are numbers here, since a file may hold any value.
struct Unread {}
struct Decimal { 1: i32 scale; 2: i32 precision }
struct TimeUnit { 1: Unread millis; 2: Unread micros; 3: Unread nanos }
struct Time { 1: bool is_utc; 2: TimeUnit unit }
struct Integer { 1: i8 bits; 2: bool is_signed }
struct Logical {
  1: Unread text; 2: Unread as_map; 3: Unread as_list; 4: Unread label; 5: Decimal decimal; 6: Unread date; 7: Time time;
  8: Time timestamp; 10: Integer integer; 11: Unread always_null; 12: Unread json; 15: Unread float16; 16: Unread variant
}
struct Element {
  1: i32 physical; 2: i32 width; 3: i32 repetition; 4: required string name; 5: i32 children; 6: i32 converted = -1;
  7: i32 scale; 8: i32 precision; 10: optional Logical logical
}

struct Statistics { 3: i64 nulls }
struct Sizes { 3: list<i64> definitions }  // How many values have each definition level.
struct ChunkMetadata {
  2: list<i32> encodings; 4: required i32 codec; 5: required i64 values; 6: required i64 decoded_size;
  7: required i64 stored_size; 9: required i64 data_offset; 11: i64 dictionary_offset; 12: Statistics statistics;
  16: Sizes sizes
}
struct ChunkInfo {
  1: string other_file; 3: ChunkMetadata metadata; 4: i64 index_offset; 5: i32 index_size; 8: optional Unread encryption
}
struct RowGroup { 1: required list<ChunkInfo> chunks; 3: required i64 rows }
struct KeyValue { 1: string key; 2: string value }
struct Footer { 2: required list<Element> schema; 4: required list<RowGroup> groups; 5: list<KeyValue> metadata }

struct PageLocation { 1: required i64 offset; 2: required i32 size; 3: required i64 first_row }
struct OffsetIndex { 1: required list<PageLocation> pages }

// A dictionary's header starts as that of a data page does.
struct DictionaryHeader { 1: required i32 values; 2: required i32 encoding }
struct DataHeader { 1: required i32 values; 2: required i32 encoding; 3: i32 definition_encoding; 4: i32 repetition_encoding }
struct DataHeaderV2 {
  1: required i32 values; 4: required i32 encoding; 5: required i32 definition_size; 6: required i32 repetition_size;
  7: bool is_compressed = true
}
struct PageHeader {
  1: required i32 kind; 2: required i32 decoded_size; 3: required i32 stored_size; 4: optional i32 crc; 5: DataHeader data;
  7: DictionaryHeader dictionary; 8: DataHeaderV2 data_v2
}
