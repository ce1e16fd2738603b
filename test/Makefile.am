# Results go to test/out/results as JUnit XML, where contrib/run-tests counts them.
TEST_OUT = $(abs_builddir)/%D%/out
AM_TESTS_ENVIRONMENT = \
  export TENON_TEST_SOURCE='$(abs_srcdir)/%D%' TENON_TEST_BUILD='$(abs_builddir)/%D%' TENON_TEST_BINDIR='$(bindir)' \
    GTEST_OUTPUT='xml:$(TEST_OUT)/results/' CC='$(CC)' CXX='$(CXX)' \
    PYTHON='$(PYTHON)' TENON_TEST_CUDA_LIBDIR='$(CUDA_LIBDIR)' \
    AWS_EC2_METADATA_DISABLED=true TENON_TEST_GPU_DOUBLES='$(GPU_DOUBLES)';
# A plain `make check` uses every CPU too.
AM_MAKEFLAGS = $(if $(filter check,$(MAKECMDGOALS)),$(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc)))
LOG_COMPILER = $(srcdir)/%D%/support/watchdog
TEST_LOG_COMPILER = $(LOG_COMPILER)
QUICK_TESTS = %D%/run-end-to-end %D%/run-services %D%/run-cluster %D%/run-python
TESTS = $(QUICK_TESTS)

if HAVE_GTEST
check_PROGRAMS += %D%/base_tests %D%/framework_tests %D%/transport_tests %D%/accelerator_tests
QUICK_TESTS += %D%/base_tests %D%/framework_tests %D%/transport_tests %D%/accelerator_tests %D%/run-on-gpu-doubles
endif

TEST_SUPPORT = %D%/support/main.cpp %D%/support/calm_fork.c %D%/support/expect.hpp %D%/support/conformance.hpp \
  %D%/support/scratch.hpp

# Linked without libtenon, which shows that the base stands alone.
%C%_base_tests_SOURCES = $(TEST_SUPPORT) %D%/base/demo.hpp \
  %D%/base/application_test.cpp \
  %D%/base/layer_test.cpp \
  %D%/base/param_file_test.cpp \
  %D%/base/precedence_test.cpp \
  %D%/base/request_test.cpp \
  %D%/base/selection_test.cpp \
  %D%/base/threads_test.cpp \
  %D%/base/value_test.cpp
%C%_base_tests_LDADD = lib/libtenon-base.la $(GTEST_LIBS)

%C%_framework_tests_SOURCES = $(TEST_SUPPORT) %D%/doubles/unruly_io.hpp \
  %D%/io/file_test.cpp \
  %D%/io/hung_mount_test.cpp components/io/posix/thread_queue.cpp \
  %D%/io/planner_test.cpp \
  %D%/io/strategy_test.cpp \
  %D%/storage/remote_test.cpp \
  %D%/storage/storage_test.cpp \
  %D%/storage/stream_test.cpp \
  %D%/table/cache_test.cpp \
  %D%/table/component_test.cpp \
  %D%/table/dataset_test.cpp \
  %D%/table/layer_test.cpp \
  %D%/table/table_test.cpp
%C%_framework_tests_LDADD = $(SUITES) $(TENON_LIBS) $(GTEST_LIBS)

%C%_transport_tests_SOURCES = $(TEST_SUPPORT) %D%/transport/fixture.hpp \
  %D%/table/property_test.cpp \
  %D%/table/sharded_test.cpp \
  %D%/transport/region_test.cpp \
  %D%/transport/server_test.cpp \
  %D%/transport/sha256_test.cpp \
  %D%/transport/stall_test.cpp
%C%_transport_tests_LDADD = $(SUITES) $(TENON_LIBS) $(OPENSSL_LIBS) $(GTEST_LIBS)

%C%_accelerator_tests_SOURCES = $(TEST_SUPPORT) %D%/accelerator/fixture.hpp \
  %D%/accelerator/device_gather_test.cpp \
  %D%/accelerator/device_test.cpp \
  %D%/accelerator/enqueue_test.cpp \
  %D%/accelerator/kernel_test.cpp
# They play the application, which has a CUDA runtime of its own.
%C%_accelerator_tests_LDFLAGS = $(CUDA_LIBDIR:%=-Wl,--enable-new-dtags,-rpath,%)
%C%_accelerator_tests_LDADD = $(SUITES) $(TENON_LIBS) $(GTEST_LIBS)

# Optimising the tests would double the time that `make check` takes.
UNOPTIMISED = -O0 -U_FORTIFY_SOURCE
%D%/%.o: private CXXFLAGS += $(UNOPTIMISED)
%D%/%.o: private PRECOMPILED = generated/tests.hpp
$(foreach suite,base framework transport accelerator,$(%C%_$(suite)_tests_OBJECTS)): generated/tests.hpp.gch
CLEANFILES += generated/tests.hpp generated/tests.hpp.gch
generated/tests.hpp.gch: generated/precompiled.hpp.gch
	$(AM_V_at){ cat generated/precompiled.hpp && echo '#include <gmock/gmock.h>'; } >generated/tests.hpp
	$(PRECOMPILE) $(UNOPTIMISED)

if HAVE_SECCOMP
check_PROGRAMS += %D%/testbed/as-node
endif
%C%_testbed_as_node_SOURCES = %D%/testbed/as-node.c
%C%_testbed_as_node_LDADD = $(SECCOMP_LIBS)

DOUBLE_LINK_FLAGS = -avoid-version -rpath /unused
check_LTLIBRARIES = %D%/doubles/libvendor.la %D%/doubles/liblimits.la %D%/doubles/tenon_io_scripted.la \
  %D%/doubles/libslowthreads.la \
  %D%/doubles/tenon_io_gpu.la %D%/doubles/tenon_io_dangling.la

%C%_doubles_libvendor_la_SOURCES = %D%/doubles/vendor.c
%C%_doubles_libvendor_la_LDFLAGS = $(DOUBLE_LINK_FLAGS)

%C%_doubles_liblimits_la_SOURCES = %D%/doubles/limits.c
%C%_doubles_liblimits_la_CPPFLAGS = $(LIBURING_CPPFLAGS)
%C%_doubles_liblimits_la_LDFLAGS = $(DOUBLE_LINK_FLAGS)

%C%_doubles_libslowthreads_la_SOURCES = %D%/doubles/slow_threads.c
%C%_doubles_libslowthreads_la_LDFLAGS = $(DOUBLE_LINK_FLAGS)

%C%_doubles_tenon_io_scripted_la_SOURCES = %D%/doubles/scripted_io.cpp
# A test renames the entry point, to which instrumented code refers.
%C%_doubles_tenon_io_scripted_la_LDFLAGS = $(COMPONENT_LINK_FLAGS) -Wl,-Bsymbolic-functions
%C%_doubles_tenon_io_scripted_la_LIBADD = $(TENON_LIBS)

%C%_doubles_tenon_io_gpu_la_SOURCES = %D%/doubles/scripted_io.cpp
%C%_doubles_tenon_io_gpu_la_CPPFLAGS = $(AM_CPPFLAGS) -DAS_GPU
%C%_doubles_tenon_io_gpu_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
%C%_doubles_tenon_io_gpu_la_LIBADD = $(TENON_LIBS) %D%/doubles/libvendor.la

%C%_doubles_tenon_io_dangling_la_SOURCES = %D%/doubles/scripted_io.cpp
%C%_doubles_tenon_io_dangling_la_CPPFLAGS = $(AM_CPPFLAGS) -DAS_DANGLING
%C%_doubles_tenon_io_dangling_la_LDFLAGS = $(DOUBLE_LINK_FLAGS) -module -Wl,-z,lazy
%C%_doubles_tenon_io_dangling_la_LIBADD = $(TENON_LIBS)

# Each breaks its contract, for tenon_check to find.
check_LTLIBRARIES += %D%/doubles/tenon_accelerator_faulty.la \
  %D%/doubles/tenon_io_faulty.la \
  %D%/doubles/tenon_storage_faulty.la \
  %D%/doubles/tenon_table_faulty.la \
  %D%/doubles/tenon_transport_faulty.la
%C%_doubles_tenon_accelerator_faulty_la_SOURCES = %D%/doubles/faulty/accelerator.cpp
%C%_doubles_tenon_accelerator_faulty_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
%C%_doubles_tenon_accelerator_faulty_la_LIBADD = $(TENON_LIBS)
%C%_doubles_tenon_io_faulty_la_SOURCES = %D%/doubles/faulty/io.cpp
%C%_doubles_tenon_io_faulty_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
%C%_doubles_tenon_io_faulty_la_LIBADD = $(TENON_LIBS)
%C%_doubles_tenon_storage_faulty_la_SOURCES = %D%/doubles/faulty/storage.cpp
%C%_doubles_tenon_storage_faulty_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
%C%_doubles_tenon_storage_faulty_la_LIBADD = $(TENON_LIBS)
%C%_doubles_tenon_table_faulty_la_SOURCES = %D%/doubles/faulty/table.cpp
%C%_doubles_tenon_table_faulty_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
%C%_doubles_tenon_table_faulty_la_LIBADD = $(TENON_LIBS)
%C%_doubles_tenon_transport_faulty_la_SOURCES = %D%/doubles/faulty/transport.cpp
%C%_doubles_tenon_transport_faulty_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
%C%_doubles_tenon_transport_faulty_la_LIBADD = $(TENON_LIBS)

check_LTLIBRARIES += %D%/doubles/tenon_storage_gated.la %D%/doubles/tenon_table_idx.la
%C%_doubles_tenon_storage_gated_la_SOURCES = %D%/doubles/gated_storage.cpp
%C%_doubles_tenon_storage_gated_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
%C%_doubles_tenon_storage_gated_la_LIBADD = $(TENON_LIBS)
%C%_doubles_tenon_table_idx_la_SOURCES = contrib/examples/idx_format.cpp
%C%_doubles_tenon_table_idx_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
%C%_doubles_tenon_table_idx_la_LIBADD = $(TENON_LIBS)

if HAVE_CURL
check_LTLIBRARIES += %D%/doubles/tenon_storage_swift.la
endif
%C%_doubles_tenon_storage_swift_la_SOURCES = contrib/examples/swift_storage.cpp
# With a run path, as pkg-config gives one.
%C%_doubles_tenon_storage_swift_la_LDFLAGS = $(COMPONENT_LINK_FLAGS) -Wl,-rpath,$(abs_builddir)/lib/.libs
%C%_doubles_tenon_storage_swift_la_LIBADD = $(HTTP_LIBS)

if BUILD_trace_nvtx
check_LTLIBRARIES += %D%/doubles/libprofiler.la
endif
%C%_doubles_libprofiler_la_SOURCES = %D%/doubles/profiler.cpp
%C%_doubles_libprofiler_la_CPPFLAGS = $(AM_CPPFLAGS) $(NVTX_CPPFLAGS)
%C%_doubles_libprofiler_la_LDFLAGS = $(DOUBLE_LINK_FLAGS)

GPU_DOUBLES =
check_LTLIBRARIES += %D%/doubles/libfakegpu.la
%C%_doubles_libfakegpu_la_SOURCES = %D%/doubles/gpu/fake_gpu.cpp %D%/doubles/gpu/fake_gpu.hpp \
  %D%/doubles/gpu/runtime_calls.hpp
%C%_doubles_libfakegpu_la_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS) $(ROCM_CPPFLAGS)
%C%_doubles_libfakegpu_la_CXXFLAGS = $(WARNING_FLAGS)
%C%_doubles_libfakegpu_la_LDFLAGS = $(DOUBLE_LINK_FLAGS)
if BUILD_accelerator_cuda
GPU_DOUBLES += cuda
%C%_doubles_libfakegpu_la_SOURCES += %D%/doubles/gpu/fake_cuda.cpp
# The installed component has its runtime inside it, where no double can take its place. This one links it.
check_LTLIBRARIES += %D%/doubles/cuda/tenon_accelerator_cuda.la
%C%_doubles_cuda_tenon_accelerator_cuda_la_SOURCES = $(CUDA_COMPONENT_SOURCES)
%C%_doubles_cuda_tenon_accelerator_cuda_la_CPPFLAGS = $(AM_CPPFLAGS) $(CUDA_CPPFLAGS)
%C%_doubles_cuda_tenon_accelerator_cuda_la_LDFLAGS = $(COMPONENT_LINK_FLAGS)
%C%_doubles_cuda_tenon_accelerator_cuda_la_LIBADD = $(TENON_LIBS) $(CUDA_LIBS)
endif
if BUILD_accelerator_rocm
GPU_DOUBLES += hip
%C%_doubles_libfakegpu_la_SOURCES += %D%/doubles/gpu/fake_hip.cpp
endif

# libtool would overrule a soname, so the library that stands for the driver is an empty one that needs the double.
check_DATA = %D%/doubles/.libs/libcuda.so.1
%D%/doubles/.libs/libcuda.so.1: %D%/doubles/libfakegpu.la
	$(AM_V_GEN)$(CC) -shared -o $@ -Wl,-soname,libcuda.so.1,-rpath,'$$ORIGIN',--no-as-needed -L$(@D) -lfakegpu

# The end-to-end tests run an installed tree, away from its prefix.
check_DATA += stage
.PHONY: stage
stage:
	$(AM_V_GEN)rm -rf '$(TEST_OUT)' && $(MKDIR_P) '$(TEST_OUT)/results'
	$(AM_V_at)$(MAKE) $(AM_MAKEFLAGS) install DESTDIR='$(TEST_OUT)/stage' >'$(TEST_OUT)/stage.log' 2>&1 || \
	  { cat '$(TEST_OUT)/stage.log'; exit 1; }

clean-local:
	rm -rf '$(TEST_OUT)' lib/.libs/tenon

EXTRA_DIST += %D%/python/data/rows-across-pages.parquet
EXTRA_DIST += %D%/run-cluster %D%/large.test %D%/soak.test %D%/run-pytest %D%/rdma.test %D%/testbed/in-rdma-guest \
  %D%/testbed/cloud-tools %D%/testbed/conda-python %D%/testbed/slurm-cluster %D%/testbed/write_formats.py \
  %D%/run-python %D%/run-services %D%/testbed/hdfs-server %D%/testbed/s3-server \
  %D%/run-end-to-end %D%/run-on-gpu-doubles %D%/testbed/gpu-node.xml \
  %D%/testbed/two-gpu-node.xml %D%/testbed/sanitized-python.c %D%/support/watchdog \
  %D%/guest/embeddings.c %D%/guest/guest.c %D%/guest/misuse.c %D%/guest/objects.c %D%/guest/remote.c \
  %D%/guest/requests.c %D%/guest/require.h %D%/released/retired.txt \
  $(patsubst $(srcdir)/%,%,$(wildcard $(srcdir)/%D%/*/*.py $(srcdir)/%D%/released/*/*))
