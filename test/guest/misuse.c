/* misuse TABLE.npy: calls the C API wrongly, and from other versions of its structs. Rows are single int64s. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include <tenon/tenon.h>

static int failures;

static void expect(int line, tenon_error* error, int code, const char* phrase) {
  if (tenon_error_code(error) != code || strstr(tenon_error_message(error), phrase) == NULL) {
    printf("line %d: code %d: %s\n", line, tenon_error_code(error), tenon_error_message(error));
    ++failures;
  }
  tenon_error_destroy(error);
}

#define EXPECT(call, code, phrase) expect(__LINE__, call, code, phrase)

int main(int argc, char** argv) {
  const char* const path = argv[argc - 1];
  const char* const bad[] = {"io_base_queues", "many", NULL};
  const char* const odd[] = {"io", NULL};
  tenon_context* context = (tenon_context*)&failures;
  tenon_table* table = NULL;
  tenon_context_options options = {.size = sizeof options, .parameters = bad};
  EXPECT(tenon_context_create(&options, &context), TENON_BAD_PARAMETER, "'many'");
  failures += context != NULL;
  options.parameters = odd;
  EXPECT(tenon_context_create(&options, &context), TENON_INVALID_ARGUMENT, "the value of io is NULL");
  options.size = 0;
  EXPECT(tenon_context_create(&options, &context), TENON_INVALID_ARGUMENT, "options.size is 0");
  EXPECT(tenon_context_create(NULL, NULL), TENON_INVALID_ARGUMENT, "NULL");
  EXPECT(tenon_table_open(NULL, path, NULL, &table), TENON_INVALID_ARGUMENT, "context is NULL");
  EXPECT(tenon_context_create(NULL, &context), 0, "");
  EXPECT(tenon_context_selection(context, "oi", NULL, NULL), TENON_NOT_FOUND, "did you mean io?");
  EXPECT(tenon_context_setting(context, "io", NULL, NULL), TENON_INVALID_ARGUMENT, "visit is NULL");

  tenon_error* const missing = tenon_table_open(context, "absent.npy", NULL, &table);
  failures += tenon_error_native_code(missing) != ENOENT;
  EXPECT(missing, TENON_NOT_FOUND, "absent.npy");
  const tenon_layout layout = {.size = sizeof layout, .dtype = "float31"};
  EXPECT(tenon_table_open(context, path, &layout, &table), TENON_INVALID_ARGUMENT, "float31");
  EXPECT(tenon_table_open(context, path, NULL, &table), 0, "");

  const int64_t ids[] = {3, -1};
  int64_t rows[2] = {0, 0};
  struct {
    tenon_buffer known;
    uint64_t added_later;
  } out = {{.size = sizeof out, .data = rows, .bytes = sizeof rows[0]}, 0};
  EXPECT(tenon_table_gather(table, ids, 1, &out.known), 0, "");
  failures += rows[0] != 3;
  EXPECT(tenon_table_gather(table, ids + 1, 1, &out.known), TENON_OUT_OF_RANGE, "id -1");
  EXPECT(tenon_table_gather(table, ids, 2, &out.known), TENON_INVALID_ARGUMENT, "8 bytes");
  EXPECT(tenon_table_gather(table, NULL, 1, &out.known), TENON_INVALID_ARGUMENT, "ids is NULL");
  EXPECT(tenon_table_gather(table, ids, 1, NULL), TENON_INVALID_ARGUMENT, "out is NULL");
  EXPECT(tenon_table_gather(table, rows, 1, &out.known), TENON_INVALID_ARGUMENT, "overlaps the ids");
  EXPECT(tenon_table_gather(table, rows + 1, 1, &out.known), 0, "");
  out.added_later = 1;
  EXPECT(tenon_table_gather(table, ids, 1, &out.known), TENON_INVALID_ARGUMENT, "does not have");

  EXPECT(tenon_table_read_columns(table, 1, 2, 0, 1, rows, sizeof rows), 0, "");
  failures += rows[0] != 1 || rows[1] != 2;
  EXPECT(tenon_table_gather_columns(table, ids, 1, 0, 1, rows, sizeof rows[0]), 0, "");
  failures += rows[0] != 3;
  EXPECT(tenon_table_gather_columns(table, ids, 1, 1, 1, rows, sizeof rows[0]), TENON_OUT_OF_RANGE, "column");
  EXPECT(tenon_table_read_columns(table, 0, 1, UINT64_MAX, 2, rows, sizeof rows), TENON_OUT_OF_RANGE, "column");
  EXPECT(tenon_table_read_columns(table, 0, 1, 0, 1, rows, sizeof rows), TENON_INVALID_ARGUMENT, "16 bytes");

  tenon_table_destroy(table);
  tenon_context_destroy(context);
  tenon_request_destroy(NULL);
  return failures;
}
