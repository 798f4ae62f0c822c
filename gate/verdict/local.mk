libgate_a_SOURCES += \
	gate/verdict/compare_command.c \
	gate/verdict/settings.c \
	gate/verdict/settings.h \
	gate/verdict/verdict.h
