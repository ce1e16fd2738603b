/* The way from Python to a gather for plain NumPy arrays and CPU tensors, without the microseconds that ctypes takes.
 * It uses the stable ABI, and links neither library. It refuses nothing: whatever is not plainly right, it leaves to
 * the Python code, which has the rules and the messages. */
#define Py_LIMITED_API 0x03090000 /* NOLINT(readability-identifier-naming) */
#include <Python.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#include <tenon/arrow.h>
#include <tenon/tenon.h>

/* What `__array_struct__` holds. */
typedef struct {
  int two;
  int dimensions;
  char kind;
  int item_size;
  int flags;
  Py_ssize_t* shape;
  Py_ssize_t* strides;
  void* data;
} numpy_array;

enum { NUMPY_PLAIN = 0x1 | 0x100 | 0x200 /* In C order, aligned, and not swapped. */, NUMPY_WRITABLE = 0x400 };
enum { MAX_DIMENSIONS = 32 };

/* The items of the tuple that a call is bound to. See _direct.py. */
enum { LAYOUT = 4 };
enum { TABLE, DTYPE, TYPE_NAME, ITEM_SIZE, ROW_SHAPE, ARRAY_TYPE, NEW_ARRAY, SCALAR_ID_TYPE, TORCH, RAISED, CHECK };
enum { TENSOR_TYPE, TENSOR_ID_TYPE, TENSOR_TYPES, MARK_MODIFIED };

enum { ARRAY_STRUCT, DTYPE_NAME, REQUIRES_GRAD, IS_CPU, IS_NEG, IS_CONTIGUOUS, SHAPE, DATA_PTR, NAME_COUNT };
static PyObject* names[NAME_COUNT];

/* Contiguous host memory. */
typedef struct {
  PyObject* keeper;
  char* data;
  int64_t one_id; /* What `data` points to, if the ids are one number. */
  bool is_tensor;
  int dimensions;
  Py_ssize_t shape[MAX_DIMENSIONS];
} view;

/* Whether `found`, which it takes over, is `expected`. */
static bool is(PyObject* found, const PyObject* expected) {
  Py_XDECREF(found);
  return found != NULL && found == expected;
}

static PyObject* call_method(PyObject* object, int name) {
  return PyObject_CallMethodObjArgs(object, names[name], NULL);
}

static bool append_shape(view* into, PyObject* extents) {
  const Py_ssize_t count = extents == NULL ? -1 : PyTuple_Size(extents);
  if (count < 0 || into->dimensions + count > MAX_DIMENSIONS) {
    return false;
  }
  for (Py_ssize_t axis = 0; axis < count; ++axis) {
    into->shape[into->dimensions++] = PyLong_AsSsize_t(PyTuple_GetItem(extents, axis));
  }
  return !PyErr_Occurred();
}

static size_t elements_of(const view* array) {
  size_t count = 1;
  for (int axis = 0; axis < array->dimensions; ++axis) {
    count *= (size_t)array->shape[axis];
  }
  return count;
}

static bool view_array(PyObject* state, PyObject* array, bool is_out, view* into) {
  into->keeper = PyObject_GetAttr(array, names[ARRAY_STRUCT]);
  const numpy_array* found = into->keeper == NULL ? NULL : PyCapsule_GetPointer(into->keeper, NULL);
  if (found == NULL || (found->flags & NUMPY_PLAIN) != NUMPY_PLAIN || found->dimensions > MAX_DIMENSIONS) {
    return false;
  }
  into->data = found->data;
  for (; into->dimensions < found->dimensions; ++into->dimensions) {
    into->shape[into->dimensions] = found->shape[into->dimensions];
  }
  if (!is_out) {
    return found->kind == 'i' && found->item_size == sizeof(int64_t);
  }
  return (found->flags & NUMPY_WRITABLE) != 0 &&
         is(PyObject_GetAttr(array, names[DTYPE_NAME]), PyTuple_GetItem(state, DTYPE));
}

static bool view_tensor(PyObject* tensor, const PyObject* type, size_t item_size, view* into) {
  if (!is(PyObject_GetAttr(tensor, names[DTYPE_NAME]), type) || !is(PyObject_GetAttr(tensor, names[IS_CPU]), Py_True) ||
      !is(call_method(tensor, IS_CONTIGUOUS), Py_True) || !is(call_method(tensor, IS_NEG), Py_False)) {
    return false;
  }
  into->is_tensor = true;
  into->keeper = PyObject_GetAttr(tensor, names[SHAPE]);
  PyObject* address = append_shape(into, into->keeper) ? call_method(tensor, DATA_PTR) : NULL;
  into->data = address == NULL ? NULL : PyLong_AsVoidPtr(address);
  Py_XDECREF(address);
  return into->data != NULL && (uintptr_t)into->data % item_size == 0;
}

/* Subclasses may behave in any way, so the types must be exact. */
static bool view_of(PyObject* state, PyObject* object, bool is_out, view* into) {
  PyObject* type = (PyObject*)Py_TYPE(object);
  PyObject* torch = PyTuple_GetItem(state, TORCH);
  if (type == PyTuple_GetItem(state, ARRAY_TYPE)) {
    return view_array(state, object, is_out, into);
  }
  if (!is_out && (PyLong_CheckExact(object) || type == PyTuple_GetItem(state, SCALAR_ID_TYPE))) {
    into->one_id = PyLong_AsLongLong(object);
    into->data = (char*)&into->one_id;
    return !PyErr_Occurred();
  }
  if (PyList_Size(torch) == 0 || type != PyList_GetItem(torch, TENSOR_TYPE)) {
    return false;
  }
  if (!is_out) {
    return view_tensor(object, PyList_GetItem(torch, TENSOR_ID_TYPE), sizeof(int64_t), into);
  }
  return is(PyObject_GetAttr(object, names[REQUIRES_GRAD]), Py_False) &&
         view_tensor(object, PyDict_GetItem(PyList_GetItem(torch, TENSOR_TYPES), PyTuple_GetItem(state, TYPE_NAME)),
                     PyLong_AsSize_t(PyTuple_GetItem(state, ITEM_SIZE)), into);
}

static PyObject* new_array(PyObject* state, const view* like) {
  PyObject* extents = PyTuple_New(like->dimensions);
  for (int axis = 0; extents != NULL && axis < like->dimensions; ++axis) {
    PyTuple_SetItem(extents, axis, PyLong_FromSsize_t(like->shape[axis]));
  }
  PyObject* array = extents == NULL || PyErr_Occurred()
                        ? NULL
                        : PyObject_CallFunctionObjArgs(PyTuple_GetItem(state, NEW_ARRAY), extents,
                                                       PyTuple_GetItem(state, DTYPE), NULL);
  Py_XDECREF(extents);
  return array;
}

/* It takes `argument` over. */
static bool call_with(PyObject* function, PyObject* argument) {
  PyObject* result = argument == NULL ? NULL : PyObject_CallFunctionObjArgs(function, argument, NULL);
  Py_XDECREF(argument);
  Py_XDECREF(result);
  return result != NULL;
}

/* Raises the library's error, or what a signal handler has raised during the call. */
static bool check(PyObject* state, tenon_error* error) {
  return (error == NULL && PyDict_Size(PyTuple_GetItem(state, RAISED)) == 0) ||
         call_with(PyTuple_GetItem(state, CHECK), PyLong_FromVoidPtr(error));
}

/* Finds the memory in `*out`, which it replaces with a new array if it is None. `shape` has the axes before a row's. */
static bool prepare_out(PyObject* state, view* shape, PyObject** out, view* rows) {
  if (!append_shape(shape, PyTuple_GetItem(state, ROW_SHAPE))) {
    return false;
  }
  if (*out == Py_None && PyTuple_GetItem(state, DTYPE) != Py_None) {
    Py_DECREF(*out);
    *out = new_array(state, shape);
  }
  return *out != NULL && view_of(state, *out, true, rows) && rows->dimensions == shape->dimensions &&
         memcmp(rows->shape, shape->shape, (size_t)rows->dimensions * sizeof *rows->shape) == 0;
}

static size_t bytes_of(PyObject* state, const view* rows) {
  return elements_of(rows) * PyLong_AsSize_t(PyTuple_GetItem(state, ITEM_SIZE));
}

/* They return false if the arguments are not plain enough. They may raise an error either way. `more` has those that
 * follow `out`. */
typedef bool (*work)(PyObject* state, view* ids, PyObject** out, view* rows, PyObject* const* more);

static bool mark_modified(PyObject* state, const view* rows, PyObject* out) {
  return !rows->is_tensor ||
         call_with(PyList_GetItem(PyTuple_GetItem(state, TORCH), MARK_MODIFIED), PyTuple_Pack(1, out));
}

static bool gather_rows(PyObject* state, view* ids, PyObject** out, view* rows, PyObject* const* Py_UNUSED(more)) {
  const size_t count = elements_of(ids);
  if (!prepare_out(state, ids, out, rows)) {
    return false;
  }
  const tenon_buffer buffer = {.size = sizeof buffer, .data = rows->data, .bytes = bytes_of(state, rows)};
  if ((uintptr_t)ids->data + count * sizeof(int64_t) > (uintptr_t)rows->data &&
      (uintptr_t)rows->data + buffer.bytes > (uintptr_t)ids->data) {
    return false;
  }
  if (mark_modified(state, rows, *out)) {
    const tenon_table* table = PyLong_AsVoidPtr(PyTuple_GetItem(state, TABLE));
    PyThreadState* thread = PyEval_SaveThread();
    tenon_error* error = tenon_table_gather(table, (const int64_t*)(void*)ids->data, count, &buffer);
    PyEval_RestoreThread(thread);
    check(state, error);
  }
  return true;
}

/* `more` has the offsets and the mode. */
static bool pool_rows(PyObject* state, view* ids, PyObject** out, view* rows, PyObject* const* more) {
  view offsets = {0};
  bool is_plain = more[1] != NULL && view_of(state, more[0], false, &offsets) && ids->dimensions == 1 &&
                  offsets.dimensions == 1 && offsets.shape[0] != 0;
  const size_t bags = is_plain ? (size_t)--offsets.shape[0] : 0;
  is_plain = is_plain && prepare_out(state, &offsets, out, rows);
  if (is_plain && mark_modified(state, rows, *out)) {
    const tenon_table* table = PyLong_AsVoidPtr(PyTuple_GetItem(state, TABLE));
    const tenon_pool_options options = {.size = sizeof options, .mode = (int)PyLong_AsLong(more[1])};
    const tenon_buffer buffer = {.size = sizeof buffer, .data = rows->data, .bytes = bytes_of(state, rows)};
    PyThreadState* thread = PyEval_SaveThread();
    tenon_error* error = tenon_table_pool(table, (const int64_t*)(void*)ids->data, elements_of(ids),
                                          (const int64_t*)(void*)offsets.data, bags, &options, &buffer);
    PyEval_RestoreThread(thread);
    check(state, error);
  }
  Py_XDECREF(offsets.keeper);
  return is_plain;
}

static bool read_ragged_row(PyObject* state, view* id, PyObject** out, view* values, PyObject* const* Py_UNUSED(more)) {
  if (id->dimensions != 0) {
    return false;
  }
  const tenon_ragged* table = PyLong_AsVoidPtr(PyTuple_GetItem(state, TABLE));
  int64_t start = 0;
  int64_t offsets[2] = {0};
  PyThreadState* thread = PyEval_SaveThread();
  tenon_error* error = tenon_ragged_find(table, (const int64_t*)(void*)id->data, 1, &start, offsets);
  PyEval_RestoreThread(thread);
  if (!check(state, error)) {
    return true;
  }
  id->shape[id->dimensions++] = offsets[1];
  if (!prepare_out(state, id, out, values)) {
    return false;
  }
  const size_t bytes = bytes_of(state, values);
  thread = PyEval_SaveThread();
  error = tenon_ragged_read(table, &start, offsets, 1, values->data, bytes);
  PyEval_RestoreThread(thread);
  check(state, error);
  return true;
}

/* The arguments are ids, `out` and up to two more. Returns the rows, or None if those are not plain enough. */
static PyObject* run(work fill, PyObject* state, PyObject* arguments) {
  PyObject* given = NULL;
  PyObject* out = NULL;
  PyObject* more[2] = {NULL, NULL};
  if (!PyArg_UnpackTuple(arguments, "gather", 2, 4, &given, &out, &more[0], &more[1])) {
    return NULL;
  }
  view ids = {0};
  view rows = {0};
  Py_INCREF(out);
  const bool is_plain = view_of(state, given, false, &ids) && fill(state, &ids, &out, &rows, more);
  if (!is_plain && PyErr_Occurred() && PyErr_ExceptionMatches(PyExc_Exception)) {
    PyErr_Clear();
  }
  Py_XDECREF(ids.keeper);
  Py_XDECREF(rows.keeper);
  PyObject* result = PyErr_Occurred() ? NULL : is_plain ? out : Py_None;
  Py_XINCREF(result);
  Py_XDECREF(out);
  return result;
}

static PyObject* gather(PyObject* state, PyObject* arguments) { return run(gather_rows, state, arguments); }

static PyObject* row(PyObject* state, PyObject* arguments) { return run(read_ragged_row, state, arguments); }

static PyObject* pool(PyObject* state, PyObject* arguments) { return run(pool_rows, state, arguments); }

static PyObject* bind(PyObject* module, PyObject* arguments) {
  static PyMethodDef calls[] = {
      {"gather", gather, METH_VARARGS, NULL}, {"row", row, METH_VARARGS, NULL}, {"pool", pool, METH_VARARGS, NULL}};
  const char* name = NULL;
  PyObject* state = NULL;
  if (!PyArg_ParseTuple(arguments, "sO", &name, &state)) {
    return NULL;
  }
  size_t call = sizeof calls / sizeof *calls - 1;
  while (call != 0 && strcmp(name, calls[call].ml_name) != 0) {
    --call;
  }
  return PyCFunction_NewEx(&calls[call], state, module);
}

/* A capsule's destructor cannot be written in Python, since it may run while an exception is being raised. */
enum { ARROW_SCHEMA, ARROW_ARRAY, ARROW_STREAM };
static const char* const capsule_names[] = {"arrow_schema", "arrow_array", "arrow_array_stream"};

typedef union {
  struct ArrowSchema schema;
  struct ArrowArray array;
  struct ArrowArrayStream stream;
} arrow_struct;

static void release_capsule(PyObject* capsule) {
  const char* name = PyCapsule_GetName(capsule);
  arrow_struct* held = PyCapsule_GetPointer(capsule, name);
  if (name == capsule_names[ARROW_SCHEMA] && held->schema.release != NULL) {
    held->schema.release(&held->schema);
  } else if (name == capsule_names[ARROW_ARRAY] && held->array.release != NULL) {
    held->array.release(&held->array);
  } else if (name == capsule_names[ARROW_STREAM] && held->stream.release != NULL) {
    held->stream.release(&held->stream);
  }
  free(held);
}

static PyObject* arrow_capsule(PyObject* Py_UNUSED(module), PyObject* name) {
  int kind = ARROW_SCHEMA;
  while (kind != ARROW_STREAM && PyUnicode_CompareWithASCIIString(name, capsule_names[kind]) != 0) {
    ++kind;
  }
  arrow_struct* held = calloc(1, sizeof *held);
  PyObject* capsule = held == NULL ? PyErr_NoMemory() : PyCapsule_New(held, capsule_names[kind], release_capsule);
  if (capsule == NULL) {
    free(held);
    return NULL;
  }
  return Py_BuildValue("NN", capsule, PyLong_FromVoidPtr(held));
}

PyObject* PyInit__compiled(void);  /* NOLINT(readability-identifier-naming,bugprone-reserved-identifier) */
PyObject* PyInit__compiled(void) { /* NOLINT(readability-identifier-naming) */
  static PyMethodDef methods[] = {
      {"bind", bind, METH_VARARGS, NULL}, {"arrow_capsule", arrow_capsule, METH_O, NULL}, {NULL, NULL, 0, NULL}};
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tenon._compiled", .m_size = -1,
                                   .m_methods = methods};
  static const char* const texts[NAME_COUNT] = {"__array_struct__", "dtype",         "requires_grad", "is_cpu",
                                                "is_neg",           "is_contiguous", "shape",         "data_ptr"};
  for (int name = 0; name < NAME_COUNT; ++name) {
    names[name] = PyUnicode_InternFromString(texts[name]);
  }
  PyObject* module = PyErr_Occurred() ? NULL : PyModule_Create(&definition);
  if (module != NULL && PyModule_AddIntConstant(module, "LAYOUT", LAYOUT) != 0) {
    Py_CLEAR(module);
  }
  return module;
}
