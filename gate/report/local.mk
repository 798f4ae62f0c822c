libgate_a_SOURCES += \
	gate/report/amount.c \
	gate/report/build.c \
	gate/report/build_background.c \
	gate/report/build_finding.c \
	gate/report/calls.c \
	gate/report/calls.h \
	gate/report/code_scanning.c \
	gate/report/cost_words.c \
	gate/report/document.c \
	gate/report/document.h \
	gate/report/flame.c \
	gate/report/flame.h \
	gate/report/format.c \
	gate/report/format.h \
	gate/report/headline.c \
	gate/report/html.c \
	gate/report/inline.c \
	gate/report/inline.h \
	gate/report/junit.c \
	gate/report/markdown.c \
	gate/report/markup.c \
	gate/report/markup.h \
	gate/report/plot.c \
	gate/report/plot.h \
	gate/report/renderers.h \
	gate/report/reach.c \
	gate/report/reach.h \
	gate/report/report.c \
	gate/report/report.h \
	gate/report/result.c \
	gate/report/short_name.c \
	gate/report/short_name.h \
	gate/report/svg.c \
	gate/report/terminal.c

check_PROGRAMS += tests/unit/annotate_test tests/unit/report_test

report_assets = \
	gate/report/page/page.css \
	gate/report/page/page.js \
	gate/report/page/picture.css \
	gate/report/page/shades.css

EXTRA_DIST += $(report_assets)
gate/report/html.$(OBJEXT) gate/report/svg.$(OBJEXT): $(report_assets)
