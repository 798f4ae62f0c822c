libstats_a_SOURCES += \
	stats/model/call_counts.c \
	stats/model/call_counts.h \
	stats/model/calltree.c \
	stats/model/calltree.h \
	stats/model/comparison.h \
	stats/model/design.h \
	stats/model/distribution.c \
	stats/model/distribution.h \
	stats/model/moments.c \
	stats/model/moments.h \
	stats/model/normalize.c \
	stats/model/normalize.h \
	stats/model/ranking.c \
	stats/model/ranking.h \
	stats/model/robust.c \
	stats/model/robust.h \
	stats/model/tuning.h \
	stats/model/variance.c \
	stats/model/variance.h
