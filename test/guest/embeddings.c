/* The C API's calls that write, convert, pool and find, in the working directory. */
#include <string.h>

#include "require.h"

#define VALUES(type, array) (&(tenon_values){sizeof(tenon_values), type, array, sizeof(array) / sizeof *(array)})
#define BUFFER(array) (&(tenon_buffer){.size = sizeof(tenon_buffer), .data = (array), .bytes = sizeof(array)})

static void note_only_id(void* id, const int64_t* ids, size_t count) { *(int64_t*)id = count == 1 ? ids[0] : -1; }

static void write_table(const tenon_context* context) {
  const uint64_t shape[] = {3};
  const tenon_create_options options = {sizeof options, "int16", shape, 1, "job", NULL};
  const int64_t ids[] = {2, 0};
  const double rows[] = {30, 10};
  const int32_t fill[] = {20};
  int64_t missing = 0;
  tenon_table_writer* writer = NULL;
  GIVES(TENON_INVALID_ARGUMENT, tenon_table_create(context, "t.npy", NULL, &writer));
  GIVES(0, tenon_table_create(context, "t.npy", &options, &writer));
  GIVES(TENON_INVALID_ARGUMENT, tenon_table_writer_write(writer, ids, 1, VALUES("float64", rows)));
  GIVES(0, tenon_table_writer_write(writer, ids, 2, VALUES("float64", rows)));
  GIVES(0, tenon_table_writer_flush(writer));
  GIVES(0, tenon_table_writer_missing(writer, note_only_id, &missing));
  REQUIRE(missing == 1);
  GIVES(TENON_INVALID_ARGUMENT, tenon_table_writer_commit(writer, NULL));
  GIVES(0, tenon_table_writer_commit(writer, VALUES("int32", fill)));
  tenon_table_writer_destroy(writer);
}

static void read_table(const tenon_context* context, const tenon_source* source) {
  const int32_t keys[] = {30, 7, 20};
  const uint64_t bounds[] = {0, 2};
  const float fill[] = {0.5F};
  const int64_t bags[] = {0, 2, 1};
  const int64_t offsets[] = {0, 2, 3};
  int64_t ids[3] = {0};
  float rows[3] = {0};
  float pooled[2] = {0};
  tenon_index* index = NULL;
  tenon_table* table = NULL;
  tenon_table* floats = NULL;
  GIVES(0, tenon_index_open(context, source, &index));
  GIVES(TENON_INVALID_ARGUMENT, tenon_index_find_texts(index, "30", bounds, bounds + 1, 1, ids));
  GIVES(0, tenon_index_find(index, VALUES("int32", keys), ids));
  REQUIRE(tenon_index_rows(index) == 3 && ids[0] == 2 && ids[1] == -1 && ids[2] == 1);
  tenon_index_destroy(index);

  GIVES(0, tenon_table_open_source(context, source, &table));
  GIVES(0, tenon_table_astype(table, "float32", &floats));
  REQUIRE(strcmp(tenon_table_pooled_dtype(table), "float32") == 0);
  GIVES(0, tenon_table_pool(table, bags, 3, offsets, 2, NULL, BUFFER(pooled)));
  REQUIRE(pooled[0] == 40 && pooled[1] == 20);
  GIVES(TENON_INVALID_ARGUMENT, tenon_table_pool(table, bags, 3, offsets, 2, NULL, BUFFER(rows)));
  tenon_table_destroy(table);
  GIVES(0, tenon_table_gather_or(floats, &(tenon_ids){sizeof(tenon_ids), ids, 3, 64, 0}, VALUES("float32", fill),
                                 BUFFER(rows)));
  REQUIRE(rows[0] == 30 && rows[1] == 0.5F && rows[2] == 20);
  tenon_table_destroy(floats);
}

int main(void) {
  const char* const names[] = {"t.npy"};
  tenon_source source = {.size = sizeof source, .names = names, .count = 1};
  tenon_context* context = NULL;
  tenon_ragged* ragged = NULL;
  GIVES(0, tenon_context_create(NULL, &context));
  write_table(context);
  read_table(context, &source);
  source.scales = "s";
  GIVES(TENON_INVALID_ARGUMENT, tenon_ragged_open(context, &source, &ragged));
  tenon_context_destroy(context);
  return 0;
}
