libgate_a_SOURCES += \
	gate/inspect/convert_command.c \
	gate/inspect/selection.c \
	gate/inspect/selection.h \
	gate/inspect/top_command.c
