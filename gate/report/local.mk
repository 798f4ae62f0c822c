libgate_a_SOURCES += \
	gate/report/claim.c \
	gate/report/flame.c \
	gate/report/flame.h \
	gate/report/html.c \
	gate/report/junit.c \
	gate/report/markdown.c \
	gate/report/markup.c \
	gate/report/markup.h \
	gate/report/phrase.c \
	gate/report/phrase.h \
	gate/report/plot.c \
	gate/report/plot.h \
	gate/report/renderers.h \
	gate/report/report.c \
	gate/report/report.h \
	gate/report/result.c \
	gate/report/scanning.c \
	gate/report/story.c \
	gate/report/story.h \
	gate/report/svg.c \
	gate/report/tell.c \
	gate/report/tell_background.c \
	gate/report/tell_finding.c \
	gate/report/terminal.c \
	gate/report/wording.c \
	gate/report/wording.h

check_PROGRAMS += tests/unit/annotate_test tests/unit/report_test

report_assets = \
	gate/report/page/page.css \
	gate/report/page/page.js \
	gate/report/page/picture.css \
	gate/report/page/shades.css

EXTRA_DIST += $(report_assets)
gate/report/html.$(OBJEXT) gate/report/svg.$(OBJEXT): $(report_assets)
