librecord_a_SOURCES += \
	record/stack/namer.c \
	record/stack/namer.h \
	record/stack/splice.c \
	record/stack/splice.h \
	record/stack/stack_counts.c \
	record/stack/stack_counts.h \
	record/stack/symbolizer.c \
	record/stack/symbolizer.h \
	record/stack/unwind.c \
	record/stack/unwind.h
