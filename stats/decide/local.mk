libstats_a_SOURCES += \
	stats/decide/equivalence.c \
	stats/decide/equivalence.h \
	stats/decide/policy.c \
	stats/decide/policy.h \
	stats/decide/verdict.c \
	stats/decide/verdict.h
