librecord_a_SOURCES += \
	record/ptrace/poller.c \
	record/ptrace/poller.h \
	record/ptrace/ptrace_sampler.c \
	record/ptrace/thread_list.c \
	record/ptrace/thread_list.h \
	record/ptrace/tracee.c \
	record/ptrace/tracee.h \
	record/ptrace/wait_table.c \
	record/ptrace/wait_table.h \
	record/ptrace/waiting_sampler.c \
	record/ptrace/waits.c \
	record/ptrace/waits.h
