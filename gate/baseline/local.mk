libgate_a_SOURCES += \
	gate/baseline/baseline.h \
	gate/baseline/baseline_command.c \
	gate/baseline/settings.c \
	gate/baseline/settings.h
