libprofile_a_SOURCES += \
	profile/record/runtime/agent.c \
	profile/record/runtime/agent.h \
	profile/record/runtime/blend.c \
	profile/record/runtime/blend.h \
	profile/record/runtime/command_sampler.c \
	profile/record/runtime/go_endpoint.c \
	profile/record/runtime/go_endpoint.h \
	profile/record/runtime/go_sampler.c \
	profile/record/runtime/io_time.c \
	profile/record/runtime/io_time.h \
	profile/record/runtime/jvm_attach.c \
	profile/record/runtime/jvm_attach.h \
	profile/record/runtime/jvm_sampler.c \
	profile/record/runtime/node_attach.c \
	profile/record/runtime/node_attach.h \
	profile/record/runtime/node_sampler.c \
	profile/record/runtime/python_sampler.c \
	profile/record/runtime/runtime.c \
	profile/record/runtime/runtime.h

# The assembler reads these into the program, which the compiler's dependency lists do not show.
profile/record/runtime/node_attach.$(OBJEXT): profile/record/runtime/node_attach.js
profile/record/runtime/node_sampler.$(OBJEXT): profile/record/runtime/node_agent.js
profile/record/runtime/python_sampler.$(OBJEXT): profile/record/runtime/python_agent.py
EXTRA_DIST += \
	profile/record/runtime/node_agent.js \
	profile/record/runtime/node_attach.js \
	profile/record/runtime/python_agent.py
