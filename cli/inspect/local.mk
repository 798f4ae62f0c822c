libcli_a_SOURCES += \
	cli/inspect/compare_command.c \
	cli/inspect/convert_command.c \
	cli/inspect/peek_command.c \
	cli/inspect/selection.c \
	cli/inspect/selection.h \
	cli/inspect/top_command.c
