libgate_a_SOURCES += \
	gate/traffic/capture_command.c \
	gate/traffic/commands.h \
	gate/traffic/injection.c \
	gate/traffic/injection.h \
	gate/traffic/list_command.c \
	gate/traffic/replay_command.c \
	gate/traffic/scrub_command.c \
	gate/traffic/selection.c \
	gate/traffic/selection.h \
	gate/traffic/settings.c \
	gate/traffic/settings.h \
	gate/traffic/traffic_command.c \
	gate/traffic/workload.c \
	gate/traffic/workload.h
