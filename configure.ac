AC_PREREQ([2.69])
AC_INIT([Tenon],
        m4_esyscmd_s([sed -n 's/^.define TENON_VERSION "\(.*\)"/\1/p' base/include/tenon/base/api.hpp]),
        [], [tenon])
AC_CONFIG_SRCDIR([base/context.cpp])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([build-aux/m4 contrib/m4])
AC_CONFIG_HEADERS([config.h])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AS_CASE([$host_os], [linux*], [], [AC_MSG_ERROR([Tenon runs on Linux only])])

# Line numbers are enough for a backtrace, and full debug information makes the build a quarter slower.
: "${CXXFLAGS=-O2 -g1}"
AC_PROG_CC
AC_PROG_CXX
AC_PROG_LN_S
LT_INIT([disable-static dlopen])
AS_IF([test "$enable_shared" != yes], [AC_MSG_ERROR([Tenon is made of shared libraries; drop --disable-shared])])
AC_LANG([C++])

AC_ARG_WITH([pythondir],
            [AS_HELP_STRING([--with-pythondir=DIR], [where the Python package goes @<:@DATADIR/tenon/python@:>@])],
            [AS_CASE([$withval], [/*], [], [AC_MSG_ERROR([--with-pythondir takes an absolute directory])])],
            [with_pythondir='${datadir}/tenon/python'])
AC_SUBST([pythondir], [$with_pythondir])

TENON_COMPILER
TENON_RELOCATABLE

TENON_REQUIRE([libltdl], [LTDL], [ltdl.h], [-lltdl], [lt_dlinit()], [libltdl-dev])
TENON_REQUIRE([hwloc], [HWLOC], [hwloc.h], [-lhwloc], [hwloc_topology_set_components(0, 0, "")], [libhwloc-dev])
TENON_REQUIRE([fmt], [FMT], [fmt/core.h], [-lfmt], [(void)fmt::format("{}", 1)], [libfmt-dev])
TENON_REQUIRE([cli11], [CLI11], [CLI/Version.hpp], [], [static_assert(CLI11_VERSION_MAJOR >= 2)], [libcli11-dev])
TENON_REQUIRE([nlohmann-json], [JSON], [nlohmann/json_fwd.hpp], [], [(void)sizeof(nlohmann::ordered_json*)],
              [nlohmann-json3-dev])
TENON_REQUIRE([openssl], [OPENSSL], [openssl/hmac.h], [-lcrypto], [EVP_sha256()], [libssl-dev])
TENON_REQUIRE([highway], [HIGHWAY], [hwy/highway.h], [-lhwy], [static_assert(HWY_MAJOR >= 1); hwy::SupportedTargets()],
              [libhwy-dev])
AC_SEARCH_LIBS([dlopen], [dl])
AC_SEARCH_LIBS([pthread_create], [pthread])

m4_include([frameworks/storage/http/configure.m4])
m4_include([frameworks/table/arrow/configure.m4])
m4_include([frameworks/table/zip/configure.m4])
m4_include([components/all.m4])
m4_include([utils/python/configure.m4])

TENON_TEST_TOOLS
TENON_RECORD_BUILD

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
TENON_SUMMARY
