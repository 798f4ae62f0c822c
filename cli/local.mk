libcli_a_SOURCES += \
	cli/command.h \
	cli/commands.c \
	cli/console.c \
	cli/console.h \
	cli/help.c \
	cli/help.h \
	cli/output.c \
	cli/output.h \
	cli/post_command.c \
	cli/record_command.c \
	cli/report_command.c \
	cli/report_print.c \
	cli/report_print.h
