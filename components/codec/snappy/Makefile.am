if BUILD_codec_snappy
noinst_LTLIBRARIES += dso/tenon_codec_snappy.la
dso_tenon_codec_snappy_la_SOURCES = %D%/snappy.cpp
dso_tenon_codec_snappy_la_CPPFLAGS = $(AM_CPPFLAGS) $(SNAPPY_CPPFLAGS)
dso_tenon_codec_snappy_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_codec_snappy_la_LIBADD = $(TENON_LIBS) $(SNAPPY_LIBS)
endif
