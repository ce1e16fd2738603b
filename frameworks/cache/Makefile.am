lib_libtenon_la_SOURCES += \
  %D%/cache.cpp \
  %D%/directory.cpp %D%/directory.hpp \
  %D%/entry.cpp \
  %D%/framework.cpp \
  %D%/params.hpp \
  %D%/space.cpp %D%/space.hpp

cache_includedir = $(pkgincludedir)/cache
cache_include_HEADERS = \
  %D%/include/tenon/cache/cache.hpp \
  %D%/include/tenon/cache/component.hpp \
  %D%/include/tenon/cache/entry.hpp
