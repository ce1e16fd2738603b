lib_libtenon_la_SOURCES += \
  %D%/boundary.cpp %D%/boundary.hpp \
  %D%/context.cpp \
  %D%/dataset.cpp \
  %D%/peer.cpp \
  %D%/ragged_table.cpp \
  %D%/request.cpp \
  %D%/server.cpp \
  %D%/storage.cpp \
  %D%/table.cpp

pkginclude_HEADERS += %D%/include/tenon/tenon.h
