librecord_a_SOURCES += \
	record/sampler/cpu_total.c \
	record/sampler/cpu_total.h \
	record/sampler/kernel.c \
	record/sampler/kernel.h \
	record/sampler/launcher.c \
	record/sampler/launcher.h \
	record/sampler/native.h \
	record/sampler/sampler.h \
	record/sampler/thread_meter.c \
	record/sampler/thread_meter.h \
	record/sampler/worker.c \
	record/sampler/worker.h
