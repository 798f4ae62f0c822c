libstats_a_SOURCES += \
	stats/test/calls.c \
	stats/test/calls.h \
	stats/test/estimate.c \
	stats/test/estimate.h \
	stats/test/hypothesis.c \
	stats/test/hypothesis.h \
	stats/test/leak_trend.c \
	stats/test/leak_trend.h \
	stats/test/metrics.c \
	stats/test/metrics.h \
	stats/test/residual.c \
	stats/test/residual.h \
	stats/test/sequential.c \
	stats/test/sequential.h \
	stats/test/soak.c \
	stats/test/soak.h
