# The tests link the suites too.
noinst_LTLIBRARIES += %D%/libsuites.la
%C%_libsuites_la_SOURCES = \
  %D%/check.cpp %D%/check.hpp \
  %D%/sample_rows.hpp \
  %D%/scratch.hpp \
  %D%/suites/accelerator.cpp \
  %D%/suites/cache.cpp \
  %D%/suites/codec.cpp \
  %D%/suites/io.cpp \
  %D%/suites/op.cpp \
  %D%/suites/storage.cpp \
  %D%/suites/table.cpp \
  %D%/suites/trace.cpp \
  %D%/suites/transport.cpp
SUITES = %D%/libsuites.la

bin_PROGRAMS += bin/tenon_check
bin_tenon_check_SOURCES = %D%/main.cpp
bin_tenon_check_LDFLAGS = $(PROGRAM_LINK_FLAGS)
bin_tenon_check_LDADD = $(SUITES) $(TENON_LIBS)

dist_man1_MANS += %D%/tenon_check.1
