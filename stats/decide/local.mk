libstats_a_SOURCES += \
	stats/decide/decide.c \
	stats/decide/decide.h \
	stats/decide/equivalence.c \
	stats/decide/equivalence.h \
	stats/decide/exemption.c \
	stats/decide/exemption.h \
	stats/decide/net_cost.c \
	stats/decide/net_cost.h \
	stats/decide/policy.c \
	stats/decide/policy.h \
	stats/decide/rise.c \
	stats/decide/rise.h \
	stats/decide/unedited.c \
	stats/decide/unedited.h \
	stats/decide/verdict.c \
	stats/decide/verdict.h
