libgate_a_SOURCES += \
	gate/inspect/convert_command.c \
	gate/inspect/top_command.c
