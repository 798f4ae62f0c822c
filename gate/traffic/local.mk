libgate_a_SOURCES += \
	gate/traffic/capture_command.c \
	gate/traffic/commands.h \
	gate/traffic/counts.c \
	gate/traffic/counts.h \
	gate/traffic/injection.c \
	gate/traffic/injection.h \
	gate/traffic/list_command.c \
	gate/traffic/replay_command.c \
	gate/traffic/scrub_command.c \
	gate/traffic/settings.c \
	gate/traffic/settings.h \
	gate/traffic/shortlist.c \
	gate/traffic/shortlist.h \
	gate/traffic/traffic_command.c \
	gate/traffic/workload.c \
	gate/traffic/workload.h
