libcli_a_SOURCES += \
	cli/traffic/capture_command.c \
	cli/traffic/commands.h \
	cli/traffic/list_command.c \
	cli/traffic/replay_command.c \
	cli/traffic/scrub_command.c \
	cli/traffic/traffic_command.c
