libgate_a_SOURCES += \
	gate/record/checkup.c \
	gate/record/checkup.h \
	gate/record/checkup_recording.c \
	gate/record/doctor_command.c \
	gate/record/record_command.c
