/* Tenon's C API. It is C99, and binary-stable: a program built against it runs with every later version.
 *
 * - A function that can fail returns NULL, or an error that the caller frees. It then leaves a handle NULL.
 * - A struct starts with its size. Set that to sizeof, and zero what you do not use.
 * - Functions are thread-safe. A handle keeps alive what it was made from, so they can be destroyed in any order.
 *   Destroying NULL does nothing.
 * - What a callback is given is valid during the call only. It must not throw or jump out.
 */
#ifndef TENON_TENON_H
#define TENON_TENON_H

#include <stddef.h>
#include <stdint.h>

/* Grows with each release that adds to this header. */
#define TENON_C_API_LEVEL 3

#define TENON_C_API __attribute__((visibility("default")))
#define TENON_CHECKED __attribute__((visibility("default"), warn_unused_result))

#ifdef __cplusplus
extern "C" {
#endif

/* Of the library, which may be newer than this header. */
TENON_C_API const char* tenon_version(void);

/* ---- Errors ---- */

typedef struct tenon_error tenon_error;

/* As tenon::Code. Later versions may add some. */
enum {
  TENON_INVALID_ARGUMENT = 1,
  TENON_BAD_PARAMETER = 2,
  TENON_UNAVAILABLE = 3,
  TENON_NOT_FOUND = 4,
  TENON_ALREADY_EXISTS = 5,
  TENON_PERMISSION_DENIED = 6,
  TENON_OUT_OF_RANGE = 7,
  TENON_BAD_FORMAT = 8,
  TENON_IO = 9,
  TENON_NO_SPACE = 10,
  TENON_OUT_OF_MEMORY = 11,
  TENON_FORKED = 12,
  TENON_CHANGED = 13,
  TENON_UNSUPPORTED = 14,
  TENON_TIMED_OUT = 15,
  TENON_OUTCOME_UNKNOWN = 16,
  TENON_INTERRUPTED = 17
};

TENON_C_API int tenon_error_code(const tenon_error* error);
/* The errno, the vendor's status or the HTTP status, as the component has it, or 0. */
TENON_C_API int tenon_error_native_code(const tenon_error* error);
/* "framework/component", or "". The strings last as long as the error. */
TENON_C_API const char* tenon_error_component(const tenon_error* error);
TENON_C_API const char* tenon_error_message(const tenon_error* error);
TENON_C_API void tenon_error_destroy(tenon_error* error);

/* While a call on this thread waits for a service or a peer, it calls `check` about ten times a second, and gives up
 * with TENON_INTERRUPTED if that does not return 0. `check` must not call the library. NULL removes it. */
TENON_C_API void tenon_set_interrupt_check(int (*check)(void* data), void* data);

/* ---- Contexts ---- */

typedef struct tenon_context tenon_context;

typedef struct tenon_context_options {
  size_t size;
  /* Name, value, name, value, ..., NULL. */
  const char* const* parameters;
  /* Takes every message in place of stderr, from any thread, until all that was made from the context is gone.
   * It must not wait for, or destroy, any of that. */
  void (*sink)(void* sink_data, int level, const char* stream, const char* text);
  void* sink_data;
} tenon_context_options;

/* `options` may be NULL. */
TENON_CHECKED tenon_error* tenon_context_create(const tenon_context_options* options, tenon_context** context);
TENON_C_API void tenon_context_destroy(tenon_context* context);
/* From now on no sink of any context is called, and their messages are dropped. It is for a language's runtime that is
 * about to shut down while other threads may still be in the library. From level 2. */
TENON_C_API void tenon_stop_sinks(void);

typedef struct tenon_setting {
  size_t size;
  const char* type;   /* "bool", "int", "float" or "string". A size is an int, in bytes. */
  const char* value;  /* As text: "true", "false", or a decimal number. */
  const char* source; /* "default", "file", "environment", "api" or "override" */
  const char* origin; /* "FILE:LINE", the variable's name, or "" */
  int secret;         /* Not 0 if the value should not be printed. */
} tenon_setting;

/* Calls `visit` once, with the parameter's value. */
TENON_CHECKED tenon_error* tenon_context_setting(const tenon_context* context, const char* name,
                                                 void (*visit)(void* data, const tenon_setting* setting), void* data);

typedef struct tenon_candidate {
  size_t size;
  const char* name;
  const char* state; /* "selected", "available", "disqualified", "excluded", "failed" or "untried" */
  int priority;
  const char* reason;
  const char* remedy;
  const char* path;
} tenon_candidate;

/* Opens the framework, and calls `visit` for each of its components, in the order in which they are tried. */
TENON_CHECKED tenon_error* tenon_context_selection(const tenon_context* context, const char* framework,
                                                   void (*visit)(void* data, const tenon_candidate* candidate),
                                                   void* data);

/* Calls `visit` for each counter. Their names may change. */
TENON_CHECKED tenon_error* tenon_context_counters(const tenon_context* context,
                                                  void (*visit)(void* data, const char* name, uint64_t count),
                                                  void* data);

/* ---- Pinned memory ---- */

typedef struct tenon_memory tenon_memory;

enum { TENON_NEAREST_DEVICE = -1 };

/* Host memory that a GPU can copy from at full speed. Pinning starts the runtime on `device`, so name the one in use.
 * On a node without a GPU, the nearest device gives ordinary memory. */
TENON_CHECKED tenon_error* tenon_memory_allocate_pinned(const tenon_context* context, int device, size_t bytes,
                                                        tenon_memory** memory);
TENON_C_API void* tenon_memory_data(const tenon_memory* memory);
TENON_C_API void tenon_memory_destroy(tenon_memory* memory);

/* ---- Tables ---- */

typedef struct tenon_table tenon_table;
typedef struct tenon_request tenon_request;

/* Describes a file with no header. */
typedef struct tenon_layout {
  size_t size;
  const char* dtype; /* "float32", "<i8", ... */
  const uint64_t* row_shape;
  size_t row_dimensions;
  uint64_t offset;
  uint64_t rows; /* 0: all that follows the offset. TENON_NO_ROWS: none. From level 2. */
} tenon_layout;

#define TENON_NO_ROWS UINT64_MAX

/* `layout` is NULL for a source that describes itself. */
TENON_CHECKED tenon_error* tenon_table_open(const tenon_context* context, const char* source,
                                            const tenon_layout* layout, tenon_table** table);

/* Some of a source's rows, as a table of their own. From level 3. */
typedef struct tenon_subset {
  size_t size;
  uint64_t first;
  uint64_t count;
  const int64_t* ids; /* NULL, or in place of the rows from `first` on, the ids of `count` rows. They are copied. */
} tenon_subset;

/* All that a table can be opened from. From level 2. */
typedef struct tenon_source {
  size_t size;
  const char* const* names; /* Paths, URIs or patterns, whose rows follow each other. */
  size_t count;
  const char* member; /* Which array of a source that holds several, or NULL. With `*`, all that match are joined. */
  const tenon_layout* layout;
  const char* offsets;        /* For a ragged table in CSR form: the source of its offsets, or NULL. */
  const char* offsets_member; /* Which member those are. Without `offsets`, it is one of `names`. */
  const tenon_subset* subset; /* NULL for all rows. From level 3. */
  const char* format;         /* The `table` component that is to open it, or NULL. From level 3. */
  /* For a tenon_table, from level 3: the member that the rows are multiplied by, which makes them float32, or NULL. */
  const char* scales;
  const uint64_t* scale_block; /* NULL, or the rows and the columns that share a scale. */
} tenon_source;

TENON_CHECKED tenon_error* tenon_table_open_source(const tenon_context* context, const tenon_source* source,
                                                   tenon_table** table);
TENON_C_API void tenon_table_destroy(tenon_table* table);

/* For messages: a login or query in it is masked. This, the type and the shape last as long as the table. */
TENON_C_API const char* tenon_table_source(const tenon_table* table);
/* Differs between tables that opened different contents of one name, or is "". From level 2. */
TENON_C_API const char* tenon_table_version(const tenon_table* table);
/* As a .npy header has it. */
TENON_C_API const char* tenon_table_dtype(const tenon_table* table);
/* NumPy's or ml_dtypes' name, such as "float32" or "bfloat16", or else the same. From level 2. */
TENON_C_API const char* tenon_table_type_name(const tenon_table* table);
TENON_C_API size_t tenon_table_dimensions(const tenon_table* table);
/* The number of rows comes first. */
TENON_C_API const uint64_t* tenon_table_shape(const tenon_table* table);
TENON_C_API uint64_t tenon_table_row_bytes(const tenon_table* table);

/* Shows a text for people: the table's format, store, queue, transport and layout, and how much of it is in memory.
 * From level 3. */
TENON_CHECKED tenon_error* tenon_table_explain(const tenon_table* table, void (*visit)(void* data, const char* text),
                                               void* data);

/* A table whose row i is the `size` rows from `i * stride` on. From level 3. */
TENON_CHECKED tenon_error* tenon_table_windows(const tenon_table* table, uint64_t size, uint64_t stride,
                                               tenon_table** windows);

typedef struct tenon_member {
  size_t size;
  const char* name; /* "" where a format holds only one array. */
  const char* type_name;
  const uint64_t* shape;
  size_t dimensions;
  const char* problem; /* Why it cannot be read in place, or "". */
  int is_ragged;       /* Its rows differ in length, and `shape` has a 0 for that second dimension. */
  /* These are from level 3. */
  const char* type;  /* For people: `type_name`, or else such as "string" or "list<string>". */
  int has_nulls;     /* As far as the headers say. */
  int needs_dataset; /* Neither kind of table can hold its rows, and `type_name` means nothing. */
} tenon_member;

/* Shows each array of a source, from its headers alone. From level 2. */
TENON_CHECKED tenon_error* tenon_members(const tenon_context* context, const tenon_source* source,
                                         void (*visit)(void* data, const tenon_member* member), void* data);

typedef struct tenon_buffer {
  size_t size;
  void* data;
  size_t bytes;  /* Exactly those of the rows. */
  int on_device; /* Not 0 for a GPU's memory. */
  void* stream;  /* For that: the cudaStream_t or hipStream_t to copy on, or NULL for the default one. */
} tenon_buffer;

/* Waits for the work that is now in the stream of a buffer on a GPU. From level 2. */
TENON_CHECKED tenon_error* tenon_buffer_wait(const tenon_context* context, const tenon_buffer* buffer);

/* Rows in the order asked for. Ids are checked before any data moves, and must not lie in `out`. Once it has returned,
 * nothing writes to `out`. */
TENON_CHECKED tenon_error* tenon_table_gather(const tenon_table* table, const int64_t* ids, size_t count,
                                              const tenon_buffer* out);
/* The same in the background. `ids` is copied; the memory of `out` must stay until the request is over.
 * Copies enter the stream later, so work that needs the rows must not be put there before then. */
TENON_CHECKED tenon_error* tenon_table_gather_async(const tenon_table* table, const int64_t* ids, size_t count,
                                                    const tenon_buffer* out, tenon_request** request);
/* Brings these rows into the node's cache or the page cache, in the background. `ids` is copied. From level 3. */
TENON_CHECKED tenon_error* tenon_table_prefetch(const tenon_table* table, const int64_t* ids, size_t count,
                                                tenon_request** request);

/* Fills host memory with the `count` rows from `first` on. `bytes` are exactly theirs. From level 2. */
TENON_CHECKED tenon_error* tenon_table_read(const tenon_table* table, uint64_t first, uint64_t count, void* data,
                                            size_t bytes);
/* These two fill host memory with only `columns` elements of each row, from element `first_column` in C order. `bytes`
 * are exactly theirs. From level 3. */
TENON_CHECKED tenon_error* tenon_table_gather_columns(const tenon_table* table, const int64_t* ids, size_t count,
                                                      uint64_t first_column, uint64_t columns, void* data,
                                                      size_t bytes);
TENON_CHECKED tenon_error* tenon_table_read_columns(const tenon_table* table, uint64_t first, uint64_t count,
                                                    uint64_t first_column, uint64_t columns, void* data, size_t bytes);

/* ---- Gathers in a GPU's stream, from level 2 ---- */

typedef struct tenon_ids {
  size_t size;
  const void* data;
  size_t count;
  int bits;      /* 32 or 64. They are signed. */
  int on_device; /* Not 0 for a GPU's memory. */
} tenon_ids;

/* Makes later work in `stream` wait for the work that is now in `earlier`, and returns at once. Both are streams of
 * `device`, or NULL for its default one. From level 3. */
TENON_CHECKED tenon_error* tenon_stream_after(const tenon_context* context, int device, void* stream, void* earlier);
/* Sets `*capturing` to whether a gather into `out` would be recorded in a graph, and not run. From level 3. */
TENON_CHECKED tenon_error* tenon_stream_is_capturing(const tenon_context* context, const tenon_buffer* out,
                                                     int* capturing);

/* As tenon_table_gather. Ids on a GPU are read after the work in `out->stream`, which a host buffer may have too. */
TENON_CHECKED tenon_error* tenon_table_gather_ids(const tenon_table* table, const tenon_ids* ids,
                                                  const tenon_buffer* out);
/* From now on the device reads the rows by itself, and keeps the `hot` ones, which may be NULL, in its own memory.
 * After an error the table works as before. On a node without a GPU, 0 and the nearest device mean the host. */
TENON_CHECKED tenon_error* tenon_table_pin(const tenon_table* table, int device, const tenon_ids* hot);
/* Puts a gather into `out->stream`, and returns at once. It is ordered like a kernel, and can be captured in a graph.
 * Both buffers must stay until the stream has passed them. A row that cannot be had is zeroed, and its error is
 * returned by tenon_table_synchronize or by the table's next call. Unless `number` is NULL, it gets a number for
 * tenon_table_finished, or 0 if the gather was captured. */
TENON_CHECKED tenon_error* tenon_table_enqueue(const tenon_table* table, const tenon_ids* ids, const tenon_buffer* out,
                                               uint64_t* number);
/* Waits for what was enqueued, and returns its first error. Destroying the table waits too. */
TENON_CHECKED tenon_error* tenon_table_synchronize(const tenon_table* table);
/* Every enqueued gather up to this number is known to have finished. Enqueuing and synchronizing advance it. */
TENON_C_API uint64_t tenon_table_finished(const tenon_table* table);

/* ---- Converting and pooling, from level 3 ---- */

/* Elements of one type in host memory. */
typedef struct tenon_values {
  size_t size;
  const char* dtype; /* "float32", "bfloat16", "<i8", ... */
  const void* data;
  size_t count;
} tenon_values;

/* The same rows, converted as they are copied. It rounds as PyTorch does, and a gather of a value that does not fit an
 * integer type fails. */
TENON_CHECKED tenon_error* tenon_table_astype(const tenon_table* table, const char* dtype, tenon_table** converted);
/* As tenon_table_gather_ids, but the one value `fill` stands for each null, and for all of the row of an id of -1. */
TENON_CHECKED tenon_error* tenon_table_gather_or(const tenon_table* table, const tenon_ids* ids,
                                                 const tenon_values* fill, const tenon_buffer* out);

enum { TENON_POOL_SUM = 0, TENON_POOL_MEAN = 1, TENON_POOL_MAX = 2 };

typedef struct tenon_pool_options {
  size_t size;
  int mode;
  const tenon_values* weights; /* NULL, or for a sum a factor for each id. */
  const char* dtype;           /* Of the result, or NULL for tenon_table_pooled_dtype. */
} tenon_pool_options;

/* "float64" for that type and for integers of 32 or 64 bits, "float32" for other numbers, and else "". */
TENON_C_API const char* tenon_table_pooled_dtype(const tenon_table* table);
/* Fills `out` with a row for each bag. Bag i has the ids from `offsets[i]` up to `offsets[i + 1]`, so there are
 * `bags + 1` offsets. An empty bag gives zeros. `options` may be NULL. */
TENON_CHECKED tenon_error* tenon_table_pool(const tenon_table* table, const int64_t* ids, size_t count,
                                            const int64_t* offsets, size_t bags, const tenon_pool_options* options,
                                            const tenon_buffer* out);

/* ---- Ids by key, from level 3 ---- */

typedef struct tenon_index tenon_index;

/* Of a member of integers, text or bytes. It is built once, and kept in the node's cache. */
TENON_CHECKED tenon_error* tenon_index_open(const tenon_context* context, const tenon_source* source,
                                            tenon_index** index);
TENON_C_API void tenon_index_destroy(tenon_index* index);
/* These are as a tenon_table's. */
TENON_C_API const char* tenon_index_source(const tenon_index* index);
TENON_C_API const char* tenon_index_version(const tenon_index* index);
TENON_C_API uint64_t tenon_index_rows(const tenon_index* index);
/* Writes the row of each key to `ids`, or -1 if it is absent. The keys are integers, or NumPy's strings. */
TENON_CHECKED tenon_error* tenon_index_find(const tenon_index* index, const tenon_values* keys, int64_t* ids);
/* The same for text in UTF-8, or bytes. Key i lies in `data` from `starts[i]` up to `ends[i]`. */
TENON_CHECKED tenon_error* tenon_index_find_texts(const tenon_index* index, const void* data, const uint64_t* starts,
                                                  const uint64_t* ends, size_t count, int64_t* ids);

/* ---- Writing a table by id, from level 3 ---- */

typedef struct tenon_table_writer tenon_table_writer;

typedef struct tenon_create_options {
  size_t size;
  const char* dtype;
  const uint64_t* shape; /* The number of rows comes first. */
  size_t dimensions;
  const char* job;    /* Writers that name one job fill one table. NULL: the table is this writer's own. */
  const char* member; /* For safetensors: the tensor's name, or NULL for "weight". */
} tenon_create_options;

/* `uri` ends in .npy or .safetensors. The writer does not work in a forked child. */
TENON_CHECKED tenon_error* tenon_table_create(const tenon_context* context, const char* uri,
                                              const tenon_create_options* options, tenon_table_writer** writer);
/* `rows` has a row for each id, and is converted to the table's type. The last write of a row wins. */
TENON_CHECKED tenon_error* tenon_table_writer_write(tenon_table_writer* writer, const int64_t* ids, size_t count,
                                                    const tenon_values* rows);
/* With a job, the rows that were written now outlive this process. */
TENON_CHECKED tenon_error* tenon_table_writer_flush(tenon_table_writer* writer);
/* Calls `visit` once, with the ids that this writer has not written, and no other has flushed. */
TENON_CHECKED tenon_error* tenon_table_writer_missing(tenon_table_writer* writer,
                                                      void (*visit)(void* data, const int64_t* ids, size_t count),
                                                      void* data);
/* Publishes the table whole, once the other writers have flushed. Missing rows are an error if `fill` is NULL. */
TENON_CHECKED tenon_error* tenon_table_writer_commit(tenon_table_writer* writer, const tenon_values* fill);
/* It drops the rows that were not flushed. */
TENON_C_API void tenon_table_writer_destroy(tenon_table_writer* writer);

/* ---- Rows of different lengths, from level 2 ---- */

typedef struct tenon_ragged tenon_ragged;

TENON_CHECKED tenon_error* tenon_ragged_open(const tenon_context* context, const tenon_source* source,
                                             tenon_ragged** table);
TENON_C_API void tenon_ragged_destroy(tenon_ragged* table);

/* Its texts are as a tenon_table's, and last as long as the table. */
typedef struct tenon_ragged_info {
  size_t size;
  const char* source;
  const char* version;
  const char* dtype;
  const char* type_name;
  uint64_t rows;
  const uint64_t* value_shape;
  size_t value_dimensions; /* 0 where a value is one element. */
  uint64_t value_bytes;
} tenon_ragged_info;

/* Set `info->size` first. */
TENON_CHECKED tenon_error* tenon_ragged_describe(const tenon_ragged* table, tenon_ragged_info* info);
/* As tenon_table_explain. From level 3. */
TENON_CHECKED tenon_error* tenon_ragged_explain(const tenon_ragged* table, void (*visit)(void* data, const char* text),
                                                void* data);
/* A gather takes two steps. This one fills `count` starts and `count + 1` offsets. The row of `ids[i]` will be the
 * values from `offsets[i]` up to `offsets[i + 1]`. */
TENON_CHECKED tenon_error* tenon_ragged_find(const tenon_ragged* table, const int64_t* ids, size_t count,
                                             int64_t* starts, int64_t* offsets);
/* And this one fills `values`, which is host memory of exactly `offsets[count] * value_bytes` bytes. */
TENON_CHECKED tenon_error* tenon_ragged_read(const tenon_ragged* table, const int64_t* starts, const int64_t* offsets,
                                             size_t count, void* values, size_t bytes);

/* ---- Datasets, from level 3 ---- */

typedef struct tenon_dataset tenon_dataset;
typedef struct tenon_batch tenon_batch;
/* <tenon/arrow.h> defines these, as do Arrow's own headers. */
struct ArrowSchema;
struct ArrowArray;
struct ArrowArrayStream;

/* `members` are `count` names or patterns. With none, it has all that can be read and have the usual length. Of
 * `source`, only the names, the subset and the format may be set. */
TENON_CHECKED tenon_error* tenon_dataset_open(const tenon_context* context, const tenon_source* source,
                                              const char* const* members, size_t count, tenon_dataset** dataset);
/* With the table as its one member, which is called "". */
TENON_CHECKED tenon_error* tenon_dataset_of_table(const tenon_table* table, tenon_dataset** dataset);
TENON_CHECKED tenon_error* tenon_dataset_of_ragged(const tenon_ragged* table, tenon_dataset** dataset);
/* Only these members of `all`, in this order. */
TENON_CHECKED tenon_error* tenon_dataset_select(const tenon_dataset* all, const char* const* members, size_t count,
                                                tenon_dataset** dataset);
/* `count` datasets of one member each and of one length, side by side under these names. */
TENON_CHECKED tenon_error* tenon_dataset_zip(tenon_dataset* const* parts, const char* const* names, size_t count,
                                             tenon_dataset** dataset);
TENON_C_API void tenon_dataset_destroy(tenon_dataset* dataset);

/* As for a table. */
TENON_C_API const char* tenon_dataset_source(const tenon_dataset* dataset);
TENON_C_API const char* tenon_dataset_version(const tenon_dataset* dataset);
TENON_C_API uint64_t tenon_dataset_rows(const tenon_dataset* dataset);
/* Shows its members in order, and then those that were left out, each with that `problem`. */
TENON_CHECKED tenon_error* tenon_dataset_members(const tenon_dataset* dataset,
                                                 void (*visit)(void* data, const tenon_member* member), void* data);

/* Rows in the order asked for. Ids are checked before any data moves. */
TENON_CHECKED tenon_error* tenon_dataset_gather(const tenon_dataset* dataset, const int64_t* ids, size_t count,
                                                tenon_batch** batch);
/* The same in the background, into a new batch from tenon_batch_create. That must stay, and must not be used, until
 * the request is over. `ids` is copied. */
TENON_CHECKED tenon_error* tenon_dataset_gather_async(const tenon_dataset* dataset, const int64_t* ids, size_t count,
                                                      tenon_batch* batch, tenon_request** request);
TENON_CHECKED tenon_error* tenon_batch_create(tenon_batch** batch);
TENON_C_API void tenon_batch_destroy(tenon_batch* batch);

/* The batch as a struct array, with a child for each member. Both last as long as the batch. Do not release them. */
TENON_CHECKED tenon_error* tenon_batch_view(const tenon_batch* batch, const struct ArrowSchema** schema,
                                            const struct ArrowArray** array);
/* The same for a library that takes them over, and releases them. The values are not copied, and outlast the batch. */
TENON_CHECKED tenon_error* tenon_batch_export(const tenon_batch* batch, struct ArrowSchema* schema,
                                              struct ArrowArray* array);
/* The same as a stream of that one batch. */
TENON_CHECKED tenon_error* tenon_batch_export_stream(const tenon_batch* batch, struct ArrowArrayStream* stream);

/* ---- Epochs, from level 3. <tenon/table/loader.hpp> has the rules. ---- */

typedef struct tenon_sampler tenon_sampler;
typedef struct tenon_loader tenon_loader;

enum { TENON_SHUFFLE_NONE = 0, TENON_SHUFFLE_ROWS = 1, TENON_SHUFFLE_BLOCKS = 2 };

typedef struct tenon_sampler_options {
  size_t size;
  uint64_t batch_size; /* For each rank. */
  int shuffle;
  uint64_t seed;
  uint64_t rank;
  uint64_t world_size; /* 0 means 1. */
  int drop_last;
} tenon_sampler_options;

typedef struct tenon_sampler_state {
  size_t size;
  uint64_t rows;
  int shuffle;
  uint64_t seed;
  uint64_t epoch;
  uint64_t position; /* How many rows of the epoch all ranks together have been given. */
} tenon_sampler_state;

TENON_CHECKED tenon_error* tenon_sampler_create(uint64_t rows, const tenon_sampler_options* options,
                                                tenon_sampler** sampler);
TENON_C_API void tenon_sampler_destroy(tenon_sampler* sampler);
/* How many batches a whole epoch has. */
TENON_C_API uint64_t tenon_sampler_batches(const tenon_sampler* sampler);
/* Begins a pass: where a state that was just loaded left off, or else at the start of the epoch. */
TENON_CHECKED tenon_error* tenon_sampler_start(tenon_sampler* sampler);
/* `ids` has room for `batch_size`, or for all rows if those are fewer. Sets `*count` to how many it got, or to
 * TENON_END_OF_EPOCH. The next epoch has then begun. */
TENON_CHECKED tenon_error* tenon_sampler_next(tenon_sampler* sampler, int64_t* ids, size_t* count);
#define TENON_END_OF_EPOCH SIZE_MAX
TENON_CHECKED tenon_error* tenon_sampler_set_epoch(tenon_sampler* sampler, uint64_t epoch);
TENON_CHECKED tenon_error* tenon_sampler_save(const tenon_sampler* sampler, tenon_sampler_state* state);
TENON_CHECKED tenon_error* tenon_sampler_load(tenon_sampler* sampler, const tenon_sampler_state* state);

/* It gathers the sampler's batches, `prefetch` of them ahead. Start, save and load it through that sampler. */
TENON_CHECKED tenon_error* tenon_loader_create(const tenon_dataset* dataset, tenon_sampler* sampler, size_t prefetch,
                                               tenon_loader** loader);
TENON_C_API void tenon_loader_destroy(tenon_loader* loader);
/* Sets `*batch` to NULL at the end of the epoch. After an error, the same batch is tried again. */
TENON_CHECKED tenon_error* tenon_loader_next(tenon_loader* loader, tenon_batch** batch);

/* ---- Requests ---- */

/* Sets `*ready` to whether it has completed or failed, after waiting at most `seconds`, 0 or more, for that. */
TENON_CHECKED tenon_error* tenon_request_ready(const tenon_request* request, double seconds, int* ready);
/* Blocks until then, and returns the operation's error. */
TENON_CHECKED tenon_error* tenon_request_wait(const tenon_request* request);
/* Returns at once. The request is then over soon, with TENON_INTERRUPTED or with its result. From level 2. */
TENON_CHECKED tenon_error* tenon_request_cancel(const tenon_request* request);
/* Calls `callback(data)` once it is over: on one of the context's threads, or in this call if it is over already.
 * The callback may destroy the request; on any other thread, that waits for the callback. From level 2. */
TENON_CHECKED tenon_error* tenon_request_on_done(const tenon_request* request, void (*callback)(void* data),
                                                 void* data);
/* For `poll`: readable once it is over. It lasts as long as the request; do not read or close it. From level 2. */
TENON_CHECKED tenon_error* tenon_request_descriptor(const tenon_request* request, int* descriptor);
/* Sets `*position` to that of the first request that is over, or to `count` if none is within `seconds`, which may be
 * INFINITY. Interrupting this wait leaves the requests running. From level 2. */
TENON_CHECKED tenon_error* tenon_wait_any(tenon_request* const* requests, size_t count, double seconds,
                                          size_t* position);
/* Waits too, and drops the error. Interrupting a wait that may exceed 0.1 s ends the work with TENON_INTERRUPTED. */
TENON_C_API void tenon_request_destroy(tenon_request* request);

/* ---- Objects, by URI or local path ---- */

typedef struct tenon_reader tenon_reader;

/* Rather than give bytes of another version of the object, a read fails with TENON_CHANGED. */
TENON_CHECKED tenon_error* tenon_reader_open(const tenon_context* context, const char* uri, tenon_reader** reader);
TENON_C_API void tenon_reader_destroy(tenon_reader* reader);
TENON_C_API uint64_t tenon_reader_size(const tenon_reader* reader);
/* Fills all of `data`. A range that passes the end is an error. */
TENON_CHECKED tenon_error* tenon_reader_read(const tenon_reader* reader, uint64_t offset, void* data, size_t bytes);
/* The same for `count` ranges, side by side. They land one after the other in `data`, which has exactly their bytes. */
TENON_CHECKED tenon_error* tenon_reader_read_ranges(const tenon_reader* reader, const uint64_t* offsets,
                                                    const uint64_t* sizes, size_t count, void* data, size_t bytes);

typedef struct tenon_writer tenon_writer;

typedef struct tenon_write_options {
  size_t size;
  int exclusive;          /* Not 0: a name that is taken is an error. */
  int spool;              /* Not 0: the object is put together on local disk, which allows tenon_writer_write_at. */
  uint64_t expected_size; /* Only a hint, by which a service's parts are sized. */
} tenon_write_options;

/* `options` may be NULL. Missing parent directories are created. Once a call has failed, the writer refuses all. */
TENON_CHECKED tenon_error* tenon_writer_open(const tenon_context* context, const char* uri,
                                             const tenon_write_options* options, tenon_writer** writer);
TENON_CHECKED tenon_error* tenon_writer_write(tenon_writer* writer, const void* data, size_t bytes);
TENON_CHECKED tenon_error* tenon_writer_write_at(tenon_writer* writer, uint64_t offset, const void* data, size_t bytes);
/* Publishes the object. If it fails, the name is as it was, unless the code is TENON_OUTCOME_UNKNOWN. */
TENON_CHECKED tenon_error* tenon_writer_commit(tenon_writer* writer);
/* Without a commit, it leaves nothing behind. */
TENON_C_API void tenon_writer_destroy(tenon_writer* writer);

typedef struct tenon_entry {
  size_t size;
  const char* name; /* Within the directory, in a listing. Otherwise "". */
  const char* kind; /* "object", "directory" or "other" */
  int link;         /* Not 0 for a symbolic link. The rest describes what it leads to. */
  uint64_t bytes;
  int64_t modified;    /* Nanoseconds since 1970, or 0. */
  const char* version; /* Changes when the object does. "" if the service cannot tell. */
} tenon_entry;

/* Calls `visit` once. */
TENON_CHECKED tenon_error* tenon_storage_stat(const tenon_context* context, const char* uri,
                                              void (*visit)(void* data, const tenon_entry* entry), void* data);

typedef struct tenon_listing tenon_listing;

TENON_CHECKED tenon_error* tenon_listing_open(const tenon_context* context, const char* directory,
                                              tenon_listing** listing);
/* Sets `*entry`, which lasts until the next call, or NULL after the last. It fetches a page when it needs one.
 * A listing is for one thread at a time. */
TENON_CHECKED tenon_error* tenon_listing_next(tenon_listing* listing, const tenon_entry** entry);
TENON_C_API void tenon_listing_destroy(tenon_listing* listing);

/* Between any two schemes, whole or not at all. */
TENON_CHECKED tenon_error* tenon_storage_copy(const tenon_context* context, const char* from, const char* to,
                                              int exclusive);
/* Within one service or file system. */
TENON_CHECKED tenon_error* tenon_storage_rename(const tenon_context* context, const char* from, const char* to,
                                                int exclusive);
/* An object, a link or an empty directory. */
TENON_CHECKED tenon_error* tenon_storage_remove(const tenon_context* context, const char* uri);
TENON_CHECKED tenon_error* tenon_storage_make_directory(const tenon_context* context, const char* uri);

enum { TENON_CAN_WRITE = 1, TENON_CAN_LIST = 2, TENON_CAN_RENAME = 4, TENON_CAN_RENAME_ATOMICALLY = 8 };

/* Sets `*capabilities` to those of these bits that hold for the URI's scheme. */
TENON_CHECKED tenon_error* tenon_storage_capabilities(const tenon_context* context, const char* uri,
                                                      unsigned* capabilities);

/* ---- Serving memory and tables ---- */

typedef struct tenon_server tenon_server;

typedef struct tenon_server_options {
  size_t size;
  const char* listen; /* "HOST:PORT". NULL is a free port on loopback. */
  uint64_t quota;     /* Bytes that clients may allocate, all together. */
} tenon_server_options;

/* Takes the port, but turns clients away until it is started. `options` may be NULL. */
TENON_CHECKED tenon_error* tenon_server_create(const tenon_context* context, const tenon_server_options* options,
                                               tenon_server** server);
/* After either, nothing touches its regions. Stopping leaves the memory that it allocated until it is destroyed, and no
 * other call may run meanwhile. */
TENON_C_API void tenon_server_stop(tenon_server* server);
TENON_C_API void tenon_server_destroy(tenon_server* server);
/* Also announces the regions that it has by now in transport_base_rendezvous_dir, if that is set. */
TENON_CHECKED tenon_error* tenon_server_start(tenon_server* server);
/* "HOST:PORT", as clients should be told it. It lasts as long as the server. */
TENON_C_API const char* tenon_server_address(const tenon_server* server);

typedef struct tenon_client {
  size_t size;
  const char* address;
  const char* component;
  const char* reason; /* The client's account of why that one. */
} tenon_client;

TENON_CHECKED tenon_error* tenon_server_clients(const tenon_server* server,
                                                void (*visit)(void* data, const tenon_client* client), void* data);

typedef struct tenon_region_options {
  size_t size;
  int writable;
  const void* metadata; /* Copied, and given to each client that opens the region. */
  size_t metadata_bytes;
} tenon_region_options;

/* In these three, `options` may be NULL. The first sets `*memory` to zeros that last as long as the server; clients on
 * this host map that kind alone. The second takes the application's own memory, which must outlast the server. */
TENON_CHECKED tenon_error* tenon_server_allocate(tenon_server* server, const char* name, uint64_t bytes,
                                                 const tenon_region_options* options, void** memory);
TENON_CHECKED tenon_error* tenon_server_expose(tenon_server* server, const char* name, void* memory, size_t bytes,
                                               const tenon_region_options* options);
TENON_CHECKED tenon_error* tenon_server_expose_file(tenon_server* server, const char* name, const char* path,
                                                    const tenon_region_options* options);

typedef struct tenon_serve_options {
  size_t size;
  const char* shard;     /* "I/N" or "auto": the source is the whole table, of which this slice is served. */
  const char* partition; /* Or the same: the source already is this part. With either, %r in the source stands for I. */
  int preload;           /* Not 0: copy the rows into memory. */
  const tenon_layout* layout;
} tenon_serve_options;

/* Offers a table, which tenon_table_open finds as tenon://HOST:PORT/NAME. `options` may be NULL. */
TENON_CHECKED tenon_error* tenon_server_serve(tenon_server* server, const char* name, const char* source,
                                              const tenon_serve_options* options);
/* The same for several sources, or a member. The layout is then the source's. From level 2. */
TENON_CHECKED tenon_error* tenon_server_serve_source(tenon_server* server, const char* name, const tenon_source* source,
                                                     const tenon_serve_options* options);

/* ---- A server's memory ---- */

typedef struct tenon_peer tenon_peer;
typedef struct tenon_region tenon_region;

/* No call waits longer than transport_base_timeout for the server's next step. After a failure, the next reconnects. */
TENON_CHECKED tenon_error* tenon_peer_connect(const tenon_context* context, const char* address, tenon_peer** peer);
TENON_C_API void tenon_peer_destroy(tenon_peer* peer);
/* Sets `*seconds` to the time of a round trip. */
TENON_CHECKED tenon_error* tenon_peer_ping(const tenon_peer* peer, double* seconds);

typedef struct tenon_identity {
  size_t size;
  const char* host;
  const char* job;
  const char* incarnation; /* New each time that a server starts. */
} tenon_identity;

/* Calls `visit` once. */
TENON_CHECKED tenon_error* tenon_peer_identity(const tenon_peer* peer,
                                               void (*visit)(void* data, const tenon_identity* identity), void* data);
/* Calls `visit` for each component. The one in use with this server is "selected". */
TENON_CHECKED tenon_error* tenon_peer_selection(const tenon_peer* peer,
                                                void (*visit)(void* data, const tenon_candidate* candidate),
                                                void* data);

typedef struct tenon_region_info {
  size_t size;
  const char* name;
  uint64_t bytes;
  int writable;
  int in_memory;        /* If 0, the server reads it on demand, as from a file. */
  const void* metadata; /* A listing leaves it out. */
  size_t metadata_bytes;
} tenon_region_info;

TENON_CHECKED tenon_error* tenon_peer_list(const tenon_peer* peer,
                                           void (*visit)(void* data, const tenon_region_info* info), void* data);

/* Once its server has been restarted, calls fail with TENON_CHANGED. */
TENON_CHECKED tenon_error* tenon_region_open(const tenon_peer* peer, const char* name, tenon_region** region);
/* Writable zeros out of the server's quota. They stay until someone frees them or the server stops. */
TENON_CHECKED tenon_error* tenon_region_allocate(const tenon_peer* peer, const char* name, uint64_t bytes,
                                                 tenon_region** region);
/* Frees its name. The memory goes back to the quota when nobody else has it open. The handle must still be destroyed.
 */
TENON_CHECKED tenon_error* tenon_region_free(const tenon_region* region);
TENON_C_API void tenon_region_destroy(tenon_region* region);
/* It lasts as long as the handle. */
TENON_C_API const tenon_region_info* tenon_region_describe(const tenon_region* region);

/* The rest of these run in the background and set `*request`, unless that is NULL. Ids and ranges are copied, but
 * `data` must stay until the request is over. Bounds are checked before any data moves. */
TENON_CHECKED tenon_error* tenon_region_read(const tenon_region* region, uint64_t offset, void* data, size_t bytes,
                                             tenon_request** request);
/* The ranges land one after the other in `data`, which has exactly their bytes. */
TENON_CHECKED tenon_error* tenon_region_read_ranges(const tenon_region* region, const uint64_t* offsets,
                                                    const uint64_t* sizes, size_t count, void* data, size_t bytes,
                                                    tenon_request** request);
/* Once it is over, every read that starts sees it. */
TENON_CHECKED tenon_error* tenon_region_write(const tenon_region* region, uint64_t offset, const void* data,
                                              size_t bytes, tenon_request** request);
/* Row i is the `row_bytes` at offset + i * row_bytes. `data` has exactly the bytes of `count` rows. */
TENON_CHECKED tenon_error* tenon_region_gather(const tenon_region* region, uint64_t offset, uint64_t row_bytes,
                                               const int64_t* ids, size_t count, void* data, size_t bytes,
                                               tenon_request** request);

#ifdef __cplusplus
}
#endif

#undef TENON_C_API
#undef TENON_CHECKED

#endif
