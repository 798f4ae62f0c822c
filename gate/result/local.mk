libgate_a_SOURCES += \
	gate/result/exit_code.h
