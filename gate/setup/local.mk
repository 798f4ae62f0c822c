libgate_a_SOURCES += \
	gate/setup/hook_command.c \
	gate/setup/init_command.c
