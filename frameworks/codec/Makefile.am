lib_libtenon_la_SOURCES += %D%/framework.cpp %D%/pipeline.cpp

codec_includedir = $(pkgincludedir)/codec
codec_include_HEADERS = %D%/include/tenon/codec/component.hpp %D%/include/tenon/codec/pipeline.hpp
sdk_include_HEADERS += %D%/include/tenon/sdk/seek_points.hpp
