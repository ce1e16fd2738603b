python_packagedir = $(pythondir)/tenon
dist_python_package_DATA = \
  %D%/tenon/__init__.py \
  %D%/tenon/_arrow.py \
  %D%/tenon/_batch.py \
  %D%/tenon/_buffers.py \
  %D%/tenon/_collation.py \
  %D%/tenon/_context.py \
  %D%/tenon/_dataset.py \
  %D%/tenon/_direct.py \
  %D%/tenon/_dlpack.py \
  %D%/tenon/_errors.py \
  %D%/tenon/_files.py \
  %D%/tenon/_handle.py \
  %D%/tenon/_hugging_face.py \
  %D%/tenon/_ids.py \
  %D%/tenon/_index.py \
  %D%/tenon/_indexing.py \
  %D%/tenon/_loader.py \
  %D%/tenon/_locate.py \
  %D%/tenon/_members.py \
  %D%/tenon/_native.py \
  %D%/tenon/_open.py \
  %D%/tenon/_output.py \
  %D%/tenon/_peer.py \
  %D%/tenon/_ragged.py \
  %D%/tenon/_ragged_rows.py \
  %D%/tenon/_reader.py \
  %D%/tenon/_request.py \
  %D%/tenon/_server.py \
  %D%/tenon/_signals.py \
  %D%/tenon/_source.py \
  %D%/tenon/_streams.py \
  %D%/tenon/_table.py \
  %D%/tenon/_table_writer.py \
  %D%/tenon/_tensors.py \
  %D%/tenon/_types.py \
  %D%/tenon/_values.py \
  %D%/tenon/_writer.py \
  %D%/tenon/py.typed \
  %D%/tenon/pyg.py \
  %D%/tenon/storage.py \
  %D%/tenon/torch.py \
  %D%/tenon/transport.py
python_package_DATA = %D%/libdir.txt
CLEANFILES += %D%/libdir.txt
EXTRA_DIST += %D%/command.py

# It is installed beside the library, so that it goes with whichever one TENON_LIBRARY chooses.
if HAVE_PYTHON_HEADERS
noinst_LTLIBRARIES += lib/tenon-python.la
lib_tenon_python_la_SOURCES = %D%/direct.c
lib_tenon_python_la_CPPFLAGS = $(AM_CPPFLAGS) $(PYTHON_HEADERS_CPPFLAGS)
lib_tenon_python_la_LDFLAGS = $(SHARED_LINK_FLAGS) -module -avoid-version -rpath /unused -Wl,-rpath,'$$ORIGIN'
lib_tenon_python_la_LIBADD = lib/libtenon.la
endif
PYTHON_MODULE = $(patsubst lib/%.la,%.so,$(filter lib/%,$(noinst_LTLIBRARIES)))

install-data-local: $(noinst_LTLIBRARIES)
	$(MKDIR_P) "$(DESTDIR)$(libdir)"
	$(foreach it,$(PYTHON_MODULE),$(INSTALL_PROGRAM) lib/.libs/$(it) "$(DESTDIR)$(libdir)")

%D%/libdir.txt: Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && echo '$(LIBDIR_FROM_PYTHON_PACKAGE)' >$@

# It needs auditwheel and patchelf.
WHEEL_DIR = .
.PHONY: wheel
wheel: all
	python3 -B $(srcdir)/contrib/packaging/wheel_backend.py . '$(WHEEL_DIR)'
