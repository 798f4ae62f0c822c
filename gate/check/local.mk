libgate_a_SOURCES += \
	gate/check/check_command.c \
	gate/check/settings.c \
	gate/check/settings.h
