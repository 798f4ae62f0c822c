libstats_a_SOURCES += \
	stats/judge.h
