libgate_a_SOURCES += \
	gate/report/annotate.h \
	gate/report/report.h \
	gate/report/report_command.c
