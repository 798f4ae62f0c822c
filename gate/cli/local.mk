libgate_a_SOURCES += \
	gate/cli/command.h \
	gate/cli/commands.c \
	gate/cli/console.c \
	gate/cli/console.h \
	gate/cli/help.c \
	gate/cli/help.h \
	gate/cli/output.c \
	gate/cli/output.h
