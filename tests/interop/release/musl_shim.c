// What Debian's Java takes from glibc and musl lacks, so that musl's loader can run it. Debian has
// no Java that is built for musl. The plug-in's library needs none of this.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define WITH_ARGUMENTS(call) \
  va_list rest;              \
  va_start(rest, format);    \
  const int result = call;   \
  va_end(rest);              \
  return result

int __printf_chk(int flag, const char* format, ...) { WITH_ARGUMENTS(vprintf(format, rest)); }
int __fprintf_chk(FILE* file, int flag, const char* format, ...) {
  WITH_ARGUMENTS(vfprintf(file, format, rest));
}
int __sprintf_chk(char* to, int flag, size_t room, const char* format, ...) {
  WITH_ARGUMENTS(vsprintf(to, format, rest));
}
int __snprintf_chk(char* to, size_t size, int flag, size_t room, const char* format, ...) {
  WITH_ARGUMENTS(vsnprintf(to, size, format, rest));
}
int __vfprintf_chk(FILE* file, int flag, const char* format, va_list rest) {
  return vfprintf(file, format, rest);
}
int __vsnprintf_chk(char* to, size_t size, int flag, size_t room, const char* format,
                    va_list rest) {
  return vsnprintf(to, size, format, rest);
}

// Their callers pass one more argument, which is the room at `to` or the symbol's version.
void* __memcpy_chk(void* to, const void* from, size_t size) { return memcpy(to, from, size); }
void* __memmove_chk(void* to, const void* from, size_t size) { return memmove(to, from, size); }
void* __memset_chk(void* to, int byte, size_t size) { return memset(to, byte, size); }
char* __strcat_chk(char* to, const char* from) { return strcat(to, from); }
char* __strcpy_chk(char* to, const char* from) { return strcpy(to, from); }
char* __strncat_chk(char* to, const char* from, size_t size) { return strncat(to, from, size); }
char* __realpath_chk(const char* path, char* to) { return realpath(path, to); }
void* dlvsym(void* library, const char* name) { return dlsym(library, name); }

void __longjmp_chk(jmp_buf place, int value) { longjmp(place, value); }
int __open_2(const char* path, int flags) { return open(path, flags); }
int fcntl64(int file, int command, long argument) { return fcntl(file, command, argument); }
int __getpagesize(void) { return getpagesize(); }
long __sysconf(int name) { return sysconf(name); }
cpu_set_t* __sched_cpualloc(size_t count) { return CPU_ALLOC(count); }
void __sched_cpufree(cpu_set_t* set) { CPU_FREE(set); }
int malloc_trim(size_t pad) { return 0; }
char __libc_single_threaded = 0;

// libgcc_s has these only under an old version, which musl's loader does not see.
int __cpu_indicator_init(void) { return 0; }
unsigned __cpu_model[4];

// Only parts of libstdc++ that Java does not use call these.
void __strftime_l(void) { abort(); }
void _dl_find_object(void) { abort(); }
void arc4random(void) { abort(); }

// libstdc++ must find this. The plug-in's library needs none, but calls one that it finds.
int __cxa_thread_atexit_impl(void (*destroy)(void*), void* object, void* library) { return 0; }
