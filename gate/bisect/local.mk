libgate_a_SOURCES += \
	gate/bisect/bisect.c \
	gate/bisect/bisect.h \
	gate/bisect/search.c \
	gate/bisect/search.h \
	gate/bisect/subject.c \
	gate/bisect/subject.h

check_PROGRAMS += tests/unit/bisect_test
