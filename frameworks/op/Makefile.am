lib_libtenon_la_SOURCES += %D%/framework.cpp

op_includedir = $(pkgincludedir)/op
op_include_HEADERS = %D%/include/tenon/op/component.hpp
