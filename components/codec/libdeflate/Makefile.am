if BUILD_codec_libdeflate
noinst_LTLIBRARIES += dso/tenon_codec_libdeflate.la
dso_tenon_codec_libdeflate_la_SOURCES = %D%/libdeflate.cpp
dso_tenon_codec_libdeflate_la_CPPFLAGS = $(AM_CPPFLAGS) $(LIBDEFLATE_CPPFLAGS)
dso_tenon_codec_libdeflate_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_codec_libdeflate_la_LIBADD = $(TENON_LIBS) $(LIBDEFLATE_LIBS)
endif
