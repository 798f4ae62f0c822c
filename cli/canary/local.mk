libcli_a_SOURCES += \
	cli/canary/canary_command.c \
	cli/canary/live_sides.c \
	cli/canary/sides.c \
	cli/canary/sides.h \
	cli/canary/stored_sides.c
