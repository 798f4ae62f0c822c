librecord_a_SOURCES += \
	record/perf/decoder.c \
	record/perf/decoder.h \
	record/perf/drainer.c \
	record/perf/drainer.h \
	record/perf/events.c \
	record/perf/events.h \
	record/perf/perf_sampler.c \
	record/perf/ring.c \
	record/perf/ring.h \
	record/perf/switch_sampler.c
