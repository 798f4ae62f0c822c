libgate_a_SOURCES += \
	gate/record/doctor_command.c \
	gate/record/record_command.c
