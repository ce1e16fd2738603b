if BUILD_table_torch
noinst_LTLIBRARIES += dso/tenon_table_torch.la
dso_tenon_table_torch_la_SOURCES = %D%/archive.cpp %D%/files.hpp %D%/members.cpp %D%/members.hpp %D%/pickle.cpp \
  %D%/pickle.hpp %D%/stream.cpp %D%/tensors.cpp %D%/tensors.hpp %D%/torch.cpp
dso_tenon_table_torch_la_CPPFLAGS = $(AM_CPPFLAGS)
dso_tenon_table_torch_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
dso_tenon_table_torch_la_LIBADD = $(ZIP_LIBS)
endif
