libstats_a_SOURCES += \
	stats/compare.c \
	stats/compare.h \
	stats/coverage.c \
	stats/coverage.h \
	stats/warnings.c \
	stats/warnings.h

check_PROGRAMS += tests/unit/distribution_test
check_PROGRAMS += tests/unit/compare_test
check_PROGRAMS += tests/unit/simulation_test
check_PROGRAMS += tests/unit/metrics_test
EXTRA_DIST += tests/unit/change_cases.h tests/unit/synthetic.h
check_PROGRAMS += tests/unit/function_facts_test
