/* The Python target's entry points, called as its MicroPython module calls them. */
#include "check_config.h"
#include "net_rt_config.h"
#include "net_rt_bridge.h"
#include "observer.h"

static ap_server server;

static int serve(void *context, intptr_t row) {
  const check_rows *rows = context;
  server.row = rows->data + (size_t)row * rows->row_bytes;
  return 0;
}

void check_reset(uint32_t model, uint8_t *arena) {
  const ap_entry *entry = ap_entries + model;
  ap_reset(entry->image + entry->data_offset, entry->kernels, CHECK_MEMORY(arena));
}

int check_infer(uint32_t model, uint8_t *arena, check_rows *rows) {
  const ap_entry *entry = ap_entries + model;
  server.serve = serve;
  server.context = rows;
  server.row_bytes = entry->row_bytes;
  return ap_bridge_invoke(entry, entry->image, CHECK_MEMORY(arena), &server);
}
