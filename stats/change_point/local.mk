libstats_a_SOURCES += \
	stats/change_point/change_point.c \
	stats/change_point/change_point.h \
	stats/change_point/least_squares.c \
	stats/change_point/least_squares.h \
	stats/change_point/segmentation.c \
	stats/change_point/segmentation.h \
	stats/change_point/sides.c \
	stats/change_point/sides.h \
	stats/change_point/window_sizes.c \
	stats/change_point/window_sizes.h \
	stats/change_point/windows.c \
	stats/change_point/windows.h

check_PROGRAMS += tests/unit/change_point_test
EXTRA_DIST += tests/unit/simulated_history.h
EXTRA_PROGRAMS = bench/history_accuracy
CLEANFILES += bench/history_accuracy
