librecord_a_SOURCES += \
	record/elf/elf_file.c \
	record/elf/elf_file.h \
	record/elf/go_table.c \
	record/elf/go_table.h \
	record/elf/place.h
