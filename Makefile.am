# Each folder lists its own sources and unit tests in a local.mk.

AM_CPPFLAGS = -I$(srcdir) -I$(builddir) -D_GNU_SOURCE $(DEPS_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=c11 -pthread $(STRICT_CFLAGS) $(SANITIZER_FLAGS)
AM_LDFLAGS = -Wl,--as-needed
ARFLAGS = cr

# In the direction that includes point.
noinst_LIBRARIES = libgate.a libreplay.a libstats.a libprofile.a libutil.a
libgate_a_SOURCES =
libreplay_a_SOURCES =
libstats_a_SOURCES =
libprofile_a_SOURCES =
libutil_a_SOURCES =

bin_PROGRAMS = profduel
profduel_SOURCES = gate/cli/main.c
profduel_LDADD = $(noinst_LIBRARIES) $(DEPS_LIBS)

# A unit test is one file, named like its program.
LDADD = $(check_LIBRARIES) $(noinst_LIBRARIES) $(DEPS_LIBS) $(CMOCKA_LIBS)
check_PROGRAMS =
TESTS = $(check_PROGRAMS)
AM_TESTS_ENVIRONMENT = export PROFDUEL_SOURCE='$(abs_srcdir)';

BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = README.md bench docs fixtures scripts tests/e2e \
	tests/unit/check.h pyproject.toml debian

dist-hook:
	find $(distdir) -type d \( -name __pycache__ -o -path "*/bench/recordings" \) -prune \
		-exec rm -rf {} +

include util/local.mk
include profile/local.mk
include profile/format/local.mk
include profile/record/local.mk
include profile/record/memory/local.mk
include profile/record/runtime/local.mk
include stats/local.mk
include replay/local.mk
include replay/traffic/local.mk
include gate/cli/local.mk
include gate/config/local.mk
include gate/check/local.mk
include gate/manual/local.mk
include gate/git/local.mk
include gate/baseline/local.mk
include gate/canary/local.mk
include gate/report/local.mk
include gate/forge/local.mk
include gate/verdict/local.mk
include gate/inspect/local.mk
include gate/record/local.mk
include gate/traffic/local.mk
include gate/setup/local.mk
include ci-templates/local.mk
include tests/fuzz/local.mk
