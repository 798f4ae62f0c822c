libgate_a_SOURCES += \
	gate/analysis/accept.c \
	gate/analysis/accept.h \
	gate/analysis/analysis.c \
	gate/analysis/analysis.h \
	gate/analysis/annotate.c \
	gate/analysis/annotate.h \
	gate/analysis/call_analysis.c \
	gate/analysis/call_analysis.h \
	gate/analysis/call_hunks.c \
	gate/analysis/call_hunks.h \
	gate/analysis/calls_file.c \
	gate/analysis/calls_file.h \
	gate/analysis/change_record.c \
	gate/analysis/change_record.h \
	gate/analysis/debug_info_hint.c \
	gate/analysis/debug_info_hint.h \
	gate/analysis/describe.c \
	gate/analysis/describe.h \
	gate/analysis/function_facts.c \
	gate/analysis/function_facts.h \
	gate/analysis/line_costs.c \
	gate/analysis/line_costs.h \
	gate/analysis/machine_code.c \
	gate/analysis/machine_code.h \
	gate/analysis/metric_analysis.c \
	gate/analysis/metric_analysis.h \
	gate/analysis/locations.c \
	gate/analysis/locations.h \
	gate/analysis/route_analysis.c \
	gate/analysis/route_analysis.h \
	gate/analysis/route_survey.c \
	gate/analysis/route_survey.h \
	gate/analysis/unsampled_edits.c \
	gate/analysis/unsampled_edits.h \
	gate/analysis/policy.c \
	gate/analysis/policy.h \
	gate/analysis/production.c \
	gate/analysis/production.h

check_PROGRAMS += tests/unit/accept_test
check_PROGRAMS += tests/unit/analysis_test
