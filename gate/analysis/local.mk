libgate_a_SOURCES += \
	gate/analysis/accept.c \
	gate/analysis/accept.h \
	gate/analysis/annotate.c \
	gate/analysis/annotate.h \
	gate/analysis/change_record.c \
	gate/analysis/change_record.h \
	gate/analysis/document.c \
	gate/analysis/document.h \
	gate/analysis/function_facts.c \
	gate/analysis/function_facts.h \
	gate/analysis/leaks.c \
	gate/analysis/leaks.h \
	gate/analysis/line_costs.c \
	gate/analysis/line_costs.h \
	gate/analysis/machine_code.c \
	gate/analysis/machine_code.h \
	gate/analysis/policy.c \
	gate/analysis/policy.h \
	gate/analysis/production.c \
	gate/analysis/production.h \
	gate/analysis/standing.c \
	gate/analysis/standing.h \
	gate/analysis/verdict.c \
	gate/analysis/verdict.h

check_PROGRAMS += tests/unit/accept_test
check_PROGRAMS += tests/unit/verdict_test
