libstats_a_SOURCES += \
	stats/test/hypothesis.c \
	stats/test/hypothesis.h \
	stats/test/leak_trend.c \
	stats/test/leak_trend.h \
	stats/test/metrics.c \
	stats/test/metrics.h \
	stats/test/residual.c \
	stats/test/residual.h \
	stats/test/sequential.c \
	stats/test/sequential.h
