libgate_a_SOURCES += \
	gate/package/ecosystem.c \
	gate/package/ecosystem.h \
	gate/package/java_build.c \
	gate/package/java_build.h \
	gate/package/lock_file.c \
	gate/package/lock_file.h \
	gate/package/package_list.c \
	gate/package/package_list.h \
	gate/package/package_rise.c \
	gate/package/package_rise.h \
	gate/package/update.c \
	gate/package/update.h

check_PROGRAMS += tests/unit/package_test
