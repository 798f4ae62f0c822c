# Each folder lists its own sources and unit tests in a local.mk.

AM_CPPFLAGS = -I$(srcdir) -I$(builddir) -D_GNU_SOURCE $(DEPS_CFLAGS) $(LIBBPF_CFLAGS) $(CMOCKA_CFLAGS)
AM_CFLAGS = -std=c11 -pthread $(STRICT_CFLAGS) $(SANITIZER_FLAGS)
AM_LDFLAGS = -Wl,--as-needed
ARFLAGS = cr

# In the direction that includes point.
noinst_LIBRARIES = libcli.a libgate.a libreplay.a libstats.a librecord.a libprofile.a libutil.a
libcli_a_SOURCES =
libgate_a_SOURCES =
libreplay_a_SOURCES =
libstats_a_SOURCES =
librecord_a_SOURCES =
libprofile_a_SOURCES =
libutil_a_SOURCES =

bin_PROGRAMS = profduel
profduel_SOURCES = cli/main.c
profduel_LDADD = $(noinst_LIBRARIES) $(DEPS_LIBS)

# A unit test is one file, named like its program.
LDADD = $(check_LIBRARIES) $(noinst_LIBRARIES) $(DEPS_LIBS) $(CMOCKA_LIBS)
check_PROGRAMS =
TESTS = $(check_PROGRAMS)
AM_TESTS_ENVIRONMENT = export PROFDUEL_SOURCE='$(abs_srcdir)';

BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = README.md bench docs fixtures scripts tests/conftest.py tests/e2e \
	tests/unit/check.h pyproject.toml debian

dist-hook:
	find $(distdir) -type d \( -name __pycache__ -o -path "*/bench/recordings" \) -prune \
		-exec rm -rf {} +

include cli/local.mk
include cli/baseline/local.mk
include cli/canary/local.mk
include cli/check/local.mk
include cli/history/local.mk
include cli/inspect/local.mk
include cli/manual/local.mk
include cli/mcp/local.mk
include cli/setup/local.mk
include cli/traffic/local.mk
include gate/agent/local.mk
include gate/analysis/local.mk
include gate/baseline/local.mk
include gate/bisect/local.mk
include gate/canary/local.mk
include gate/check/local.mk
include gate/config/local.mk
include gate/forge/local.mk
include gate/git/local.mk
include gate/package/local.mk
include gate/history/local.mk
include gate/report/local.mk
include gate/result/local.mk
include gate/setup/local.mk
include profile/local.mk
include profile/format/local.mk
include profile/identity/local.mk
include profile/load/local.mk
include record/local.mk
include record/cgroup/local.mk
include record/ebpf/local.mk
include record/elf/local.mk
include record/memory/local.mk
include record/perf/local.mk
include record/ptrace/local.mk
include record/runtime/local.mk
include record/sampler/local.mk
include record/source_map/local.mk
include record/stack/local.mk
include record/symbols/local.mk
include record/unwind/local.mk
include record/valgrind/local.mk
include replay/local.mk
include replay/dependency/local.mk
include replay/dependency/protocol/local.mk
include replay/dependency/server/local.mk
include replay/load/local.mk
include replay/traffic/local.mk
include stats/local.mk
include stats/align/local.mk
include stats/attribute/local.mk
include stats/change_point/local.mk
include stats/decide/local.mk
include stats/model/local.mk
include stats/test/local.mk
include util/local.mk
include ci-templates/local.mk
include tests/fuzz/local.mk
