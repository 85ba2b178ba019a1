// Arrays that grow. The example ends the process where your broker would fail the token.
#ifndef KMIRROR_EXAMPLES_C_HOST_BUFFERS_H_
#define KMIRROR_EXAMPLES_C_HOST_BUFFERS_H_

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "kmirror/capi/kmirror.h"

static inline void must(kmirror_code code) {
  if (code == KMIRROR_OK) return;
  fprintf(stderr, "%s\n", kmirror_last_error());
  abort();
}

// Never null, even for no bytes.
static inline void* resize(void* block, size_t bytes) {
  void* resized = realloc(block, bytes + 1);
  if (resized == NULL) abort();
  return resized;
}

// Makes room for one more item, and gives its address.
#define PUSH(items, count) \
  ((items) = resize((items), ((count) + 1) * sizeof(*(items))), &(items)[(count)++])

typedef struct {
  char* data;
  size_t size;
} buffer;

static inline kmirror_slice view(buffer bytes) { return (kmirror_slice){bytes.data, bytes.size}; }

static inline bool equal(kmirror_slice a, kmirror_slice b) {
  return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool same_id(kmirror_topic_id a, kmirror_topic_id b) {
  return memcmp(a.bytes, b.bytes, sizeof(a.bytes)) == 0;
}

static inline void add(buffer* to, kmirror_slice bytes) {
  to->data = resize(to->data, to->size + bytes.size);
  if (bytes.size > 0) memcpy(to->data + to->size, bytes.data, bytes.size);
  to->size += bytes.size;
}

static inline buffer copy_of(kmirror_slice bytes) {
  buffer copy = {0};
  add(&copy, bytes);
  return copy;
}

#endif  // KMIRROR_EXAMPLES_C_HOST_BUFFERS_H_
