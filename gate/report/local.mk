libgate_a_SOURCES += \
	gate/report/annotate.h \
	gate/report/claim.c \
	gate/report/markdown.c \
	gate/report/phrase.c \
	gate/report/phrase.h \
	gate/report/renderers.h \
	gate/report/report.c \
	gate/report/report.h \
	gate/report/report_command.c \
	gate/report/result.c \
	gate/report/story.c \
	gate/report/story.h \
	gate/report/tell.c \
	gate/report/tell_background.c \
	gate/report/tell_finding.c \
	gate/report/terminal.c \
	gate/report/wording.c \
	gate/report/wording.h
