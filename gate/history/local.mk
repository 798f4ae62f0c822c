libgate_a_SOURCES += \
	gate/history/backtest.c \
	gate/history/backtest.h \
	gate/history/backtest_entry.c \
	gate/history/backtest_entry.h \
	gate/history/causes.c \
	gate/history/causes.h \
	gate/history/commit_list.c \
	gate/history/commit_list.h \
	gate/history/commit_ranking.c \
	gate/history/commit_ranking.h \
	gate/history/edited_constant.c \
	gate/history/edited_constant.h \
	gate/history/episode.c \
	gate/history/episode.h \
	gate/history/example_traces.c \
	gate/history/example_traces.h \
	gate/history/history.c \
	gate/history/history.h \
	gate/history/history_json.c \
	gate/history/issue.c \
	gate/history/issue.h \
	gate/history/kept_checks.c \
	gate/history/kept_checks.h \
	gate/history/page.c \
	gate/history/page.h \
	gate/history/request_rates.c \
	gate/history/request_rates.h \
	gate/history/share_table.c \
	gate/history/share_table.h \
	gate/history/state.h \
	gate/history/timeline.c \
	gate/history/timeline.h \
	gate/history/timeline_load.c \
	gate/history/timeline_load.h \
	gate/history/traffic.c \
	gate/history/wording.c \
	gate/history/wording.h

EXTRA_DIST += gate/history/page.css
gate/history/page.$(OBJEXT): gate/history/page.css
