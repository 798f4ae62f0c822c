librecord_a_SOURCES += \
	record/unwind/machine.h \
	record/unwind/rules.c \
	record/unwind/rules.h
