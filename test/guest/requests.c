/* Cancelling and watching requests from C. Its argument is a .npy of the 64-bit numbers from 0 to 4. */
#include <math.h>
#include <poll.h>

#include "require.h"

static void count(void* calls) { ++*(int*)calls; }

int main(int argc, char** argv) {
  tenon_context* context = NULL;
  tenon_table* table = NULL;
  tenon_request* request = NULL;
  GIVES(0, tenon_context_create(NULL, &context));
  GIVES(0, tenon_table_open(context, argv[argc - 1], NULL, &table));
  const int64_t id = 3;
  int64_t row = 0;
  const tenon_buffer out = {.size = sizeof out, .data = &row, .bytes = sizeof row};
  GIVES(0, tenon_table_gather_async(table, &id, 1, &out, &request));

  int calls = 0;
  size_t position = 9;
  struct pollfd watched = {.events = POLLIN};
  GIVES(0, tenon_request_on_done(request, count, &calls));
  GIVES(0, tenon_request_descriptor(request, &watched.fd));
  GIVES(0, tenon_wait_any(&request, 1, INFINITY, &position));
  REQUIRE(position == 0 && row == 3 && poll(&watched, 1, 0) == 1);
  GIVES(0, tenon_request_cancel(request));
  GIVES(0, tenon_request_wait(request));

  GIVES(TENON_INVALID_ARGUMENT, tenon_request_cancel(NULL));
  GIVES(TENON_INVALID_ARGUMENT, tenon_request_on_done(request, NULL, NULL));
  GIVES(TENON_INVALID_ARGUMENT, tenon_wait_any(&request, 0, 1, &position));
  GIVES(TENON_INVALID_ARGUMENT, tenon_wait_any(&request, 1, -1, &position));
  tenon_request_destroy(request);
  REQUIRE(calls == 1);

  const int64_t beyond = 5;
  GIVES(0, tenon_table_prefetch(table, &id, 1, &request));
  GIVES(0, tenon_request_wait(request));
  tenon_request_destroy(request);
  GIVES(0, tenon_table_prefetch(table, &beyond, 1, &request));
  GIVES(TENON_OUT_OF_RANGE, tenon_request_wait(request));
  tenon_request_destroy(request);
  tenon_table_destroy(table);
  tenon_context_destroy(context);
  return 0;
}
