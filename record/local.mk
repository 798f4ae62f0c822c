librecord_a_SOURCES += \
	record/recorder.c \
	record/recorder.h

check_PROGRAMS += tests/unit/code_map_test
check_PROGRAMS += tests/unit/machine_code_test
check_PROGRAMS += tests/unit/thread_meter_test
check_PROGRAMS += tests/unit/unwind_test
check_PROGRAMS += tests/unit/waits_test
