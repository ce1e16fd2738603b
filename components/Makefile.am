# A component's Makefile.am adds dso/tenon_FRAMEWORK_NAME.la to noinst_LTLIBRARIES. They are installed by the rules
# below, without .la files, which libltdl would follow back to the original prefix.
noinst_LTLIBRARIES =
COMPONENT_LINK_FLAGS = $(SHARED_LINK_FLAGS) -module -avoid-version -rpath /unused -Wl,-rpath,'$$ORIGIN/..' \
  -Wl,--version-script=$(srcdir)/%D%/exports.map
EXTRA_DIST += %D%/exports.map
# Highway includes a source again for each instruction set, by the name that the compiler was given.
HIGHWAY_FLAGS = -iquote $(builddir)
COMPONENT_FILES = $(patsubst dso/%.la,%.so,$(filter dso/%,$(noinst_LTLIBRARIES)))

# Without the top of the tree in their include path, components see only the headers that are installed.
%D%/%.lo: DEFAULT_INCLUDES =

include $(top_srcdir)/components/all.am

# The library looks for components beside itself, and they for libraries above them, so these links let
# programs run from the build tree.
all-local: lib/libtenon-base.la
	$(AM_V_at)ln -sfn ../../dso/.libs lib/.libs/tenon
	$(AM_V_at)$(MKDIR_P) dso && ln -sf ../lib/.libs/libtenon-http.so.0 ../lib/.libs/libtenon-zip.so.0 dso
CLEANFILES += dso/libtenon-http.so.0 dso/libtenon-zip.so.0

install-exec-local: $(noinst_LTLIBRARIES)
	$(MKDIR_P) "$(DESTDIR)$(pkglibdir)"
	$(INSTALL_PROGRAM) $(addprefix dso/.libs/,$(COMPONENT_FILES)) "$(DESTDIR)$(pkglibdir)"

uninstall-local:
	rm -f $(addprefix "$(DESTDIR)$(pkglibdir)"/,$(COMPONENT_FILES))
