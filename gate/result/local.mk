libgate_a_SOURCES += \
	gate/result/calls.c \
	gate/result/calls.h \
	gate/result/exit_code.h \
	gate/result/result.c \
	gate/result/result.h \
	gate/result/result_json.c \
	gate/result/result_json.h \
	gate/result/run_summary.c \
	gate/result/run_summary.h
