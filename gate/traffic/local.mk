libgate_a_SOURCES += \
	gate/traffic/settings.c \
	gate/traffic/settings.h \
	gate/traffic/traffic_command.c \
	gate/traffic/workload.h
