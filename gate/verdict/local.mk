libgate_a_SOURCES += \
	gate/verdict/accept.c \
	gate/verdict/accept.h \
	gate/verdict/compare_command.c \
	gate/verdict/document.c \
	gate/verdict/document.h \
	gate/verdict/leaks.c \
	gate/verdict/leaks.h \
	gate/verdict/policy.c \
	gate/verdict/policy.h \
	gate/verdict/production.c \
	gate/verdict/production.h \
	gate/verdict/settings.c \
	gate/verdict/settings.h \
	gate/verdict/standing.c \
	gate/verdict/standing.h \
	gate/verdict/verdict.c \
	gate/verdict/verdict.h
check_PROGRAMS += tests/unit/accept_test
check_PROGRAMS += tests/unit/verdict_test
