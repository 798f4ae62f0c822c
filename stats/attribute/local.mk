libstats_a_SOURCES += \
	stats/attribute/attribution.c \
	stats/attribute/attribution.h \
	stats/attribute/cost_shift.c \
	stats/attribute/cost_shift.h \
	stats/attribute/finding_detail.c \
	stats/attribute/finding_detail.h \
	stats/attribute/search.c \
	stats/attribute/search.h
