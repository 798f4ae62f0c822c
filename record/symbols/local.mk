librecord_a_SOURCES += \
	record/symbols/cache.c \
	record/symbols/cache.h \
	record/symbols/code_digest.c \
	record/symbols/code_digest.h \
	record/symbols/code_map.c \
	record/symbols/code_map.h \
	record/symbols/debug_file.c \
	record/symbols/debug_file.h \
	record/symbols/debug_info.c \
	record/symbols/debug_info.h \
	record/symbols/image.c \
	record/symbols/image.h \
	record/symbols/jit_map.c \
	record/symbols/jit_map.h \
	record/symbols/kernel_symbols.c \
	record/symbols/kernel_symbols.h \
	record/symbols/ranges.c \
	record/symbols/ranges.h \
	record/symbols/symtab.c \
	record/symbols/symtab.h
