lib_libtenon_la_SOURCES += \
  %D%/boundary.cpp %D%/boundary.hpp \
  %D%/context.cpp \
  %D%/dataset.cpp \
  %D%/index.cpp \
  %D%/peer.cpp \
  %D%/ragged_table.cpp \
  %D%/request.cpp \
  %D%/server.cpp \
  %D%/storage.cpp \
  %D%/table.cpp \
  %D%/table_writer.cpp

pkginclude_HEADERS += %D%/include/tenon/tenon.h
