# One Makefile for the whole tree. Each directory adds its part in a Makefile.am of its own.
ACLOCAL_AMFLAGS = -I build-aux/m4 -I contrib/m4

LAYERS = base $(addprefix frameworks/,trace accelerator io cache codec op storage transport table) utils/c
AM_CPPFLAGS = $(patsubst %,-I$(srcdir)/%/include,$(LAYERS)) \
  $(FMT_CPPFLAGS) $(CLI11_CPPFLAGS) $(JSON_CPPFLAGS) $(HWLOC_CPPFLAGS) \
  $(LTDL_CPPFLAGS) $(OPENSSL_CPPFLAGS) -DOPENSSL_SUPPRESS_DEPRECATED $(GTEST_CPPFLAGS) $(SECCOMP_CPPFLAGS) \
  $(FLATBUFFERS_CPPFLAGS) $(THRIFT_CPPFLAGS) $(ZLIB_CPPFLAGS) $(HIGHWAY_CPPFLAGS) -isystem $(abs_builddir)/generated
CODE_FLAGS = $(WARNING_FLAGS) -fPIC -fvisibility=hidden -fvisibility-inlines-hidden -pthread
PRECOMPILED = generated/precompiled.hpp
AM_CXXFLAGS = $(CODE_FLAGS) -include $(PRECOMPILED)
AM_CFLAGS = $(filter-out -Wnon-virtual-dtor,$(WARNING_FLAGS))

# A DT_RUNPATH would hide the program's own DT_RPATH. In a conda Python, Tenon would then load the system's libstdc++
# and libcrypto, which are too old for the modules that are imported after it.
SHARED_LINK_FLAGS = -Wl,-z,now -Wl,--as-needed -Wl,--disable-new-dtags
LIBRARY_LINK_FLAGS = $(SHARED_LINK_FLAGS) -version-info 0:0:0 -Wl,-z,nodelete -Wl,-rpath,'$$ORIGIN' \
  -Wl,--version-script=$(srcdir)/base/exports.map
PROGRAM_LINK_FLAGS = -Wl,--as-needed -Wl,-rpath,'$$ORIGIN/$(LIBDIR_FROM_BINDIR)'
TENON_LIBS = lib/libtenon.la lib/libtenon-base.la $(FMT_LIBS)

lib_LTLIBRARIES = lib/libtenon-base.la lib/libtenon.la
lib_libtenon_la_SOURCES =
# The base is named behind libtool's back, which would otherwise link again at every install, perhaps as root.
lib_libtenon_la_LDFLAGS = $(LIBRARY_LINK_FLAGS) -Wl,lib/.libs/libtenon-base.so
lib_libtenon_la_LIBADD = $(FMT_LIBS) $(OPENSSL_LIBS)
EXTRA_lib_libtenon_la_DEPENDENCIES = lib/libtenon-base.la

bin_PROGRAMS =
check_PROGRAMS =
dist_man1_MANS =
completiondir = $(datadir)/bash-completion/completions
dist_completion_DATA =
dist_doc_DATA = README.md CHANGELOG.md LICENSE
EXTRA_DIST = autogen.sh README .clang-format .clang-tidy pyproject.toml ruff.toml contrib/precompiled.hpp
BUILT_SOURCES = generated/precompiled.hpp.gch
CLEANFILES = generated/precompiled.hpp generated/precompiled.hpp.gch

PRECOMPILE = $(AM_V_GEN)$(CXX) -c -x c++-header $(@:.gch=) -o $@ \
  $(DEFS) $(AM_CPPFLAGS) $(CPPFLAGS) $(CODE_FLAGS) $(CXXFLAGS)
generated/precompiled.hpp.gch: $(srcdir)/contrib/precompiled.hpp config.status
	$(AM_V_at)$(MKDIR_P) generated && cat $< >generated/precompiled.hpp
	$(PRECOMPILE)

include $(top_srcdir)/base/Makefile.am
include $(top_srcdir)/frameworks/trace/Makefile.am
include $(top_srcdir)/frameworks/accelerator/Makefile.am
include $(top_srcdir)/frameworks/io/Makefile.am
include $(top_srcdir)/frameworks/cache/Makefile.am
include $(top_srcdir)/frameworks/codec/Makefile.am
include $(top_srcdir)/frameworks/op/Makefile.am
include $(top_srcdir)/frameworks/storage/Makefile.am
include $(top_srcdir)/frameworks/transport/Makefile.am
include $(top_srcdir)/frameworks/table/Makefile.am
include $(top_srcdir)/components/Makefile.am
include $(top_srcdir)/utils/c/Makefile.am
include $(top_srcdir)/utils/tenon/Makefile.am
include $(top_srcdir)/utils/tenon_check/Makefile.am
include $(top_srcdir)/utils/tenon_info/Makefile.am
include $(top_srcdir)/docs/Makefile.am
include $(top_srcdir)/contrib/Makefile.am
include $(top_srcdir)/contrib/bench/Makefile.am
include $(top_srcdir)/contrib/examples/Makefile.am
include $(top_srcdir)/contrib/packaging/Makefile.am
include $(top_srcdir)/utils/python/Makefile.am
include $(top_srcdir)/test/Makefile.am
include $(top_srcdir)/test/fuzz/Makefile.am

# A .la file would tie the installed tree to its prefix.
install-exec-hook:
	rm -f $(addprefix "$(DESTDIR)$(libdir)"/,$(notdir $(lib_LTLIBRARIES)))

uninstall-hook:
	rm -f $(addprefix "$(DESTDIR)$(libdir)"/,$(notdir $(lib_LTLIBRARIES:.la=.so*)) $(PYTHON_MODULE))
