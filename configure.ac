AC_INIT([profduel], [0.1.0])
AC_CONFIG_SRCDIR([cli/main.c])
AC_CONFIG_AUX_DIR([build-aux])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-pax dist-xz no-dist-gzip -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_SYS_LARGEFILE

PKG_CHECK_MODULES([DEPS], [libgit2 >= 1.1 jansson libcurl >= 7.75 zlib libdeflate libdw libelf
                           yaml-0.1 libpcap libssl libcrypto libnghttp2 expat])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [],
                  [AC_MSG_WARN([cmocka is missing: 'make check' will not build])])
AC_SEARCH_LIBS([cplus_demangle], [iberty], [],
               [AC_MSG_ERROR([the demangler is missing: install libiberty-dev])])
AC_SEARCH_LIBS([ZydisDecoderDecodeInstruction], [Zydis], [],
               [AC_MSG_WARN([libzydis-dev 4 is missing: code that only moved will not be recognised])])
AC_SEARCH_LIBS([lgamma], [m])
AC_SEARCH_LIBS([dlopen], [dl])

AC_ARG_WITH([ebpf], AS_HELP_STRING([--without-ebpf], [leave out the ebpf sampler]))
AC_ARG_VAR([CLANG], [the compiler of the BPF programs])
# For <asm/types.h>, which clang does not find for the BPF target.
BPF_CFLAGS="-target bpf -mcpu=v3 -O2 -Wall -Wextra -fno-stack-protector \
-idirafter `$CC -print-sysroot 2>/dev/null`/usr/include/`$CC -print-multiarch 2>/dev/null` \
-idirafter /usr/$host_alias/include"
AS_IF([test "$with_ebpf" = no], [ebpf_lacks="--without-ebpf was given"], [
    AC_CHECK_PROGS([CLANG], [clang], [false])
    PKG_CHECK_MODULES([LIBBPF], [libbpf >= 1.1], [], [ebpf_lacks="libbpf-dev 1.1 is missing"])
    BPF_CFLAGS="$BPF_CFLAGS $LIBBPF_CFLAGS"
    AS_IF([test -z "$ebpf_lacks" && ! $CLANG $BPF_CFLAGS -I"$srcdir" -fsyntax-only \
               "$srcdir/record/ebpf/bpf/sampler.bpf.c" >&AS_MESSAGE_LOG_FD 2>&1],
          [ebpf_lacks="clang with the BPF target is missing"])])
AS_IF([test -z "$ebpf_lacks"], [LIBS="$LIBBPF_LIBS $LIBS"],
      [test "$with_ebpf" = yes], [AC_MSG_ERROR([$ebpf_lacks])],
      [AC_MSG_WARN([$ebpf_lacks: the ebpf sampler is left out])])
AM_CONDITIONAL([WITH_EBPF], [test -z "$ebpf_lacks"])
AC_SUBST([BPF_CFLAGS])

AS_IF([test "$cross_compiling" = yes],
      [AC_MSG_WARN([a cross build cannot write the man page and the completions])])
AM_CONDITIONAL([CROSS_COMPILING], [test "$cross_compiling" = yes])

AC_ARG_ENABLE([werror], AS_HELP_STRING([--enable-werror], [treat warnings as errors]))
AC_ARG_ENABLE([sanitizers], AS_HELP_STRING([--enable-sanitizers], [build with ASan and UBSan]))

user_cflags=$CFLAGS
for flag in -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wundef -Wvla -Wwrite-strings \
    -Wstrict-prototypes -Wmissing-prototypes -Wold-style-definition -Wpointer-arith \
    -Wimplicit-fallthrough -Wduplicated-cond -Wlogical-op -Wno-missing-field-initializers \
    -Wno-format-truncation -fstack-protector-strong -ffp-contract=off; do
    CFLAGS="$user_cflags -Werror $flag"
    AC_COMPILE_IFELSE([AC_LANG_SOURCE([int main(void) { return 0; }])],
                      [STRICT_CFLAGS="$STRICT_CFLAGS $flag"])
done
CFLAGS=$user_cflags
AS_IF([test "$enable_werror" = yes], [STRICT_CFLAGS="$STRICT_CFLAGS -Werror"])
# Loops over empty arrays add 0 to NULL, which every compiler defines and only clang's check flags.
AS_IF([test "$enable_sanitizers" = yes],
      [SANITIZER_FLAGS="-fsanitize=address,undefined -fno-sanitize=pointer-overflow \
-fno-sanitize-recover=all -fno-omit-frame-pointer"])
AC_SUBST([STRICT_CFLAGS])
AC_SUBST([SANITIZER_FLAGS])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
