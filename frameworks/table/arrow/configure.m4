TENON_DEPENDENCY([flatbuffers], [FLATBUFFERS], [flatbuffers/flatbuffers.h], [], [flatbuffers::Verifier(nullptr, 0)],
                 [libflatbuffers-dev])
AC_PATH_PROG([FLATC], [flatc], [], [${FLATBUFFERS_LIBDIR:+$FLATBUFFERS_LIBDIR/../bin:}$PATH])
AS_IF([test -z "$FLATBUFFERS_missing$FLATC"], [
  FLATBUFFERS_missing="flatc is missing; install flatbuffers-compiler"
  AS_IF([test -n "$with_flatbuffers"], [AC_MSG_ERROR([$FLATBUFFERS_missing])])
])
AM_CONDITIONAL([HAVE_FLATBUFFERS], [test -z "$FLATBUFFERS_missing"])
AS_IF([test -z "$FLATBUFFERS_missing"], [AC_DEFINE([HAVE_FLATBUFFERS], [1], [Arrow's metadata can be read and written.])])
