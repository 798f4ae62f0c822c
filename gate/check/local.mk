libgate_a_SOURCES += \
	gate/check/alignment_hint.c \
	gate/check/alignment_hint.h \
	gate/check/calibration.c \
	gate/check/calibration.h \
	gate/check/calls.c \
	gate/check/calls.h \
	gate/check/check.c \
	gate/check/check.h \
	gate/check/checkout.c \
	gate/check/commits.c \
	gate/check/counting.c \
	gate/check/counting.h \
	gate/check/drift.c \
	gate/check/experiment.c \
	gate/check/experiment.h \
	gate/check/identical_builds.c \
	gate/check/identical_builds.h \
	gate/check/limited_routes.c \
	gate/check/limited_routes.h \
	gate/check/loop.c \
	gate/check/loop.h \
	gate/check/manifest.c \
	gate/check/manifest.h \
	gate/check/measure_run.c \
	gate/check/measure_run.h \
	gate/check/merge.c \
	gate/check/production.c \
	gate/check/reach.c \
	gate/check/reach.h \
	gate/check/recording.c \
	gate/check/recording.h \
	gate/check/recording_analysis.c \
	gate/check/recording_analysis.h \
	gate/check/round_metrics.c \
	gate/check/round_metrics.h \
	gate/check/run.c \
	gate/check/sampled_code.c \
	gate/check/sampled_code.h \
	gate/check/stale_build.c \
	gate/check/stale_build.h \
	gate/check/soak.c \
	gate/check/soak.h \
	gate/check/state.h

check_PROGRAMS += tests/unit/loop_test
