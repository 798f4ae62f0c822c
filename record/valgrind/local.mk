librecord_a_SOURCES += \
	record/valgrind/callgrind_sampler.c \
	record/valgrind/dumps.c \
	record/valgrind/dumps.h
