libstats_a_SOURCES += \
	stats/attribute/attribution.c \
	stats/attribute/attribution.h \
	stats/attribute/finding.c \
	stats/attribute/finding.h \
	stats/attribute/main_cause.c \
	stats/attribute/main_cause.h \
	stats/attribute/overview.c \
	stats/attribute/overview.h \
	stats/attribute/search.c \
	stats/attribute/search.h
