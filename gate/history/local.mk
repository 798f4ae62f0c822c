libgate_a_SOURCES += \
	gate/history/backtest.c \
	gate/history/backtest.h \
	gate/history/backtest_entry.c \
	gate/history/backtest_entry.h \
	gate/history/commit_list.c \
	gate/history/commit_list.h
