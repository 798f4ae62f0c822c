libcli_a_SOURCES += \
	cli/check/check_command.c
