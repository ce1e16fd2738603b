if BUILD_codec_bzip2
noinst_LTLIBRARIES += dso/tenon_codec_bzip2.la
dso_tenon_codec_bzip2_la_SOURCES = %D%/bzip2.cpp
dso_tenon_codec_bzip2_la_CPPFLAGS = $(AM_CPPFLAGS) $(BZIP2_CPPFLAGS)
dso_tenon_codec_bzip2_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_codec_bzip2_la_LIBADD = $(TENON_LIBS) $(BZIP2_LIBS)
endif
