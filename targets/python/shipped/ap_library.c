/* The entry points of the shared library. The loader has checked every argument. */
#include "ap_bridge.h"

#define EXPORT __attribute__((visibility("default")))

typedef int (*callback)(intptr_t request);

static int serve(void *context, intptr_t request) { return (*(callback *)context)(request); }

EXPORT uint32_t arenaplan_checksum(uint32_t number) {
  return number < ap_entry_count ? ap_entries[number].checksum : 0;
}

EXPORT int arenaplan_misalignment(const void *address) { return ap_misalignment(address); }

#if AP_ARENAS
/* Python cannot take an address, so the table of them that it keeps is filled here. */
EXPORT void arenaplan_enter(uint8_t **table, uint32_t number, uint8_t *arena) { table[number] = arena; }
#endif

EXPORT void arenaplan_reset(uint32_t number, const uint8_t *image, ap_memory arena) {
  ap_reset(image + ap_entries[number].data_offset, ap_entries[number].kernels, arena);
}

EXPORT int arenaplan_step(uint32_t number, const uint8_t *image, ap_memory arena, const uint8_t *row, callback python,
                          uint32_t *cursor) {
  ap_server server = {serve, &python, row, ap_entries[number].row_bytes, cursor};
  return ap_bridge_invoke(&ap_entries[number], image, arena, &server);
}

EXPORT int arenaplan_invoke(uint32_t number, const uint8_t *image, ap_memory arena, const uint8_t *row,
                            callback python) {
  return arenaplan_step(number, image, arena, row, python, NULL);
}
