libstats_a_SOURCES += \
	stats/alibi.c \
	stats/alibi.h \
	stats/blame.c \
	stats/blame.h \
	stats/calltree.c \
	stats/calltree.h \
	stats/coverage.c \
	stats/coverage.h \
	stats/design.h \
	stats/distribution.c \
	stats/distribution.h \
	stats/doubt.c \
	stats/doubt.h \
	stats/evidence.c \
	stats/evidence.h \
	stats/exposure.c \
	stats/exposure.h \
	stats/judge.c \
	stats/judge.h \
	stats/ledger.c \
	stats/ledger.h \
	stats/level.c \
	stats/level.h \
	stats/library.c \
	stats/library.h \
	stats/moves.c \
	stats/moves.h \
	stats/noise.c \
	stats/noise.h \
	stats/robust.c \
	stats/robust.h \
	stats/ruling.c \
	stats/ruling.h \
	stats/scale.c \
	stats/scale.h \
	stats/schedule.c \
	stats/schedule.h \
	stats/search.c \
	stats/search.h \
	stats/series.c \
	stats/series.h \
	stats/spending.c \
	stats/spending.h \
	stats/study.c \
	stats/study.h \
	stats/traits.c \
	stats/traits.h \
	stats/trend.c \
	stats/trend.h \
	stats/trial.c \
	stats/trial.h \
	stats/view.c \
	stats/view.h

check_PROGRAMS += tests/unit/distribution_test
check_PROGRAMS += tests/unit/judge_test
check_PROGRAMS += tests/unit/simulation_test
check_PROGRAMS += tests/unit/series_test
EXTRA_DIST += tests/unit/synthetic.h
