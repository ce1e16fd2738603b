if BUILD_codec_checksum
noinst_LTLIBRARIES += dso/tenon_codec_checksum.la
dso_tenon_codec_checksum_la_SOURCES = %D%/checksum.cpp
dso_tenon_codec_checksum_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_codec_checksum_la_LIBADD = $(TENON_LIBS)
endif
