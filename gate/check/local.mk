libgate_a_SOURCES += \
	gate/check/alignment_hint.c \
	gate/check/alignment_hint.h \
	gate/check/calibration.c \
	gate/check/calibration.h \
	gate/check/checkout.c \
	gate/check/commits.c \
	gate/check/experiment.c \
	gate/check/experiment.h \
	gate/check/hearing.c \
	gate/check/hearing.h \
	gate/check/identical_builds.c \
	gate/check/identical_builds.h \
	gate/check/job.h \
	gate/check/latencies.c \
	gate/check/latencies.h \
	gate/check/measure.c \
	gate/check/measure_run.c \
	gate/check/measure_run.h \
	gate/check/measures.c \
	gate/check/measures.h \
	gate/check/merge.c \
	gate/check/production.c \
	gate/check/recording.c \
	gate/check/recording.h \
	gate/check/soak.c \
	gate/check/soak.h
