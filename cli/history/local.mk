libcli_a_SOURCES += \
	cli/history/backtest_command.c \
	cli/history/bisect_command.c \
	cli/history/commit_check_flags.c \
	cli/history/commit_check_flags.h \
	cli/history/history_command.c \
	cli/history/service_links.c \
	cli/history/service_links.h
