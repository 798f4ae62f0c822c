libgate_a_SOURCES += \
	gate/canary/canary_command.c
