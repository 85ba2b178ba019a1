// musl gives a thread 128 KiB of stack, and a library that is loaded late cannot ask for more. The
// linker puts this in the place of pthread_create(), so that our threads have what glibc gives.
#include <pthread.h>

enum { kStackBytes = 8 << 20 };

int __real_pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*),
                          void* argument);

int __wrap_pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*run)(void*),
                          void* argument) {
  if (attributes != NULL) return __real_pthread_create(thread, attributes, run, argument);
  pthread_attr_t roomy;
  pthread_attr_init(&roomy);
  pthread_attr_setstacksize(&roomy, kStackBytes);
  const int error = __real_pthread_create(thread, &roomy, run, argument);
  pthread_attr_destroy(&roomy);
  return error;
}
