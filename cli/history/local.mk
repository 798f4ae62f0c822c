libcli_a_SOURCES += \
	cli/history/backtest_command.c \
	cli/history/history_command.c
