libcli_a_SOURCES += \
	cli/setup/doctor_command.c \
	cli/setup/hook_command.c \
	cli/setup/init_command.c \
	cli/setup/pipeline.c \
	cli/setup/pipeline.h \
	cli/setup/setup.c \
	cli/setup/setup.h
