if BUILD_op_highway
noinst_LTLIBRARIES += dso/tenon_op_highway.la
dso_tenon_op_highway_la_SOURCES = %D%/casts-inl.hpp %D%/highway.cpp %D%/kernels.cpp %D%/kernels.hpp \
  %D%/narrow_floats-inl.hpp %D%/pooling-inl.hpp
dso_tenon_op_highway_la_CPPFLAGS = $(AM_CPPFLAGS) $(HIGHWAY_FLAGS)
dso_tenon_op_highway_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_op_highway_la_LIBADD = $(TENON_LIBS) $(HIGHWAY_LIBS)
endif
