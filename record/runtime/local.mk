librecord_a_SOURCES += \
	record/runtime/agent.c \
	record/runtime/agent.h \
	record/runtime/combine.c \
	record/runtime/combine.h \
	record/runtime/command_sampler.c \
	record/runtime/go_endpoint.c \
	record/runtime/go_endpoint.h \
	record/runtime/go_sampler.c \
	record/runtime/io_time.c \
	record/runtime/io_time.h \
	record/runtime/jvm_attach.c \
	record/runtime/jvm_attach.h \
	record/runtime/jvm_sampler.c \
	record/runtime/node_attach.c \
	record/runtime/node_attach.h \
	record/runtime/node_profile.c \
	record/runtime/node_profile.h \
	record/runtime/node_sampler.c \
	record/runtime/php_sampler.c \
	record/runtime/python_sampler.c \
	record/runtime/python_waits.c \
	record/runtime/python_waits.h \
	record/runtime/ruby_sampler.c \
	record/runtime/runtime.c \
	record/runtime/runtime.h \
	record/runtime/stack_readers.c \
	record/runtime/stack_readers.h

# The assembler reads these into the program, which the compiler's dependency lists do not show.
record/runtime/node_attach.$(OBJEXT): record/runtime/node_attach.js
record/runtime/node_sampler.$(OBJEXT): record/runtime/node_agent.js \
	record/runtime/node_profiler.js record/runtime/node_promises.js
record/runtime/python_sampler.$(OBJEXT): record/runtime/python_agent.py
record/runtime/php_sampler.$(OBJEXT): record/runtime/php_agent.php
record/runtime/ruby_sampler.$(OBJEXT): record/runtime/ruby_agent.rb
EXTRA_DIST += \
	record/runtime/node_agent.js \
	record/runtime/node_attach.js \
	record/runtime/node_profiler.js \
	record/runtime/node_promises.js \
	record/runtime/php_agent.php \
	record/runtime/python_agent.py \
	record/runtime/ruby_agent.rb
