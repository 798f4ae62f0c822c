libstats_a_SOURCES += \
	stats/align/counts.c \
	stats/align/counts.h \
	stats/align/cut_stacks.c \
	stats/align/cut_stacks.h \
	stats/align/load_model.c \
	stats/align/load_model.h \
	stats/align/model.c \
	stats/align/model.h \
	stats/align/moves.c \
	stats/align/moves.h \
	stats/align/size_factor.c \
	stats/align/size_factor.h \
	stats/align/tail_calls.c \
	stats/align/tail_calls.h \
	stats/align/unmatched.c \
	stats/align/unmatched.h
