// The example of docs/c-admin.md, which also shows that the header is plain C.
#include <stdio.h>

#include "kmirror/capi/admin/kmirror_admin.h"

static void print(void* file, kmirror_slice json) { fwrite(json.data, 1, json.size, file); }

// Waits until everything is copied, makes the topics writable, and prints the report.
bool cut_over(kmirror_engine* engine, const char* mirror, FILE* out) {
  const kmirror_admin_request drain = {.size = sizeof(drain),
                                       .action = KMIRROR_ACTION_STOP,
                                       .flags = KMIRROR_ADMIN_DRAIN,
                                       .mirror = kmirror_text(mirror)};
  const kmirror_admin_listener to = {.size = sizeof(to), .context = out, .report = print};
  kmirror_admin* admin = NULL;
  kmirror_code code = kmirror_admin_for_engine(engine, &admin);
  if (code == KMIRROR_OK) code = kmirror_admin_run(admin, &drain, &to);
  if (code != KMIRROR_OK) fprintf(stderr, "%s\n", kmirror_last_error());
  kmirror_admin_destroy(admin);
  return code == KMIRROR_OK;
}
