TENON_DEPENDENCY([thrift], [THRIFT], [thrift/transport/TBufferTransports.h], [-lthrift],
                 [apache::thrift::transport::TMemoryBuffer(1)], [libthrift-dev and libboost-dev])
AC_PATH_PROG([THRIFT], [thrift], [], [${THRIFT_LIBDIR:+$THRIFT_LIBDIR/../bin:}$PATH])
AS_IF([test -z "$THRIFT_missing$THRIFT"], [
  THRIFT_missing="thrift is missing; install thrift-compiler"
  AS_IF([test -n "$with_thrift"], [AC_MSG_ERROR([$THRIFT_missing])])
])
# zlib is for the pages' checksums, and FlatBuffers for the Arrow schema that many files carry.
tenon_parquet_missing=${THRIFT_missing:-${ZLIB_missing:-$FLATBUFFERS_missing}}
TENON_COMPONENT([table], [parquet], [$tenon_parquet_missing])
