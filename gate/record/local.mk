libgate_a_SOURCES += \
	gate/record/record_command.c
