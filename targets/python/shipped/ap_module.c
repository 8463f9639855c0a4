/* The MicroPython module behind the loader. */
#include "ap_bridge.h"
#include "ap_module_name.h"
#include "py/runtime.h"

static const ap_entry *entry_of(mp_obj_t number) {
  const mp_uint_t index = (mp_uint_t)mp_obj_get_int(number);
  if (index >= ap_entry_count) mp_raise_ValueError(MP_ERROR_TEXT("the firmware was built from a different plan"));
  return &ap_entries[index];
}

static uint8_t *memory_of(mp_obj_t buffer, size_t size_bytes) {
  mp_buffer_info_t info;
  mp_get_buffer_raise(buffer, &info, MP_BUFFER_WRITE);
  if (info.len < size_bytes) mp_raise_ValueError(MP_ERROR_TEXT("buffer too small"));
  return info.buf;
}

/* Declares the runner's view of what the loader gave: one buffer, or a tuple of them. */
#if AP_ARENAS
#define AP_BORROW(name, given, entry)                                                                \
  uint8_t *name[AP_ARENAS];                                                                          \
  mp_obj_t *buffers;                                                                                 \
  mp_obj_get_array_fixed_n(given, AP_ARENAS, &buffers);                                              \
  for (size_t i = 0; i < AP_ARENAS; i++) name[i] = memory_of(buffers[i], ap_arena_sizes[i])
#else
#define AP_BORROW(name, given, entry) uint8_t *name = memory_of(given, (entry)->arena_bytes)
#endif

/* An exception unwinds straight through the runner, which holds nothing that needs releasing. */
static int serve(void *context, intptr_t request) {
  return (int)mp_obj_get_int(mp_call_function_1(*(const mp_obj_t *)context, mp_obj_new_int(request)));
}

static mp_obj_t image(mp_obj_t number) {
  const ap_entry *entry = entry_of(number);
  const mp_obj_t pair[] = {mp_obj_new_memoryview('B', entry->image_bytes, (void *)(uintptr_t)entry->image),
                           mp_obj_new_int_from_uint(entry->checksum)};
  return mp_obj_new_tuple(2, pair);
}
static MP_DEFINE_CONST_FUN_OBJ_1(image_object, image);

static mp_obj_t misalignment(mp_obj_t buffer) { return MP_OBJ_NEW_SMALL_INT(ap_misalignment(memory_of(buffer, 0))); }
static MP_DEFINE_CONST_FUN_OBJ_1(misalignment_object, misalignment);

static mp_obj_t reset(mp_obj_t number, mp_obj_t arena) {
  const ap_entry *entry = entry_of(number);
  AP_BORROW(memory, arena, entry);
  ap_reset(entry->image + entry->data_offset, entry->kernels, memory);
  return mp_const_none;
}
static MP_DEFINE_CONST_FUN_OBJ_2(reset_object, reset);

/* invoke(number, arena, row, serve[, cursor]) */
static mp_obj_t invoke(size_t count, const mp_obj_t *arguments) {
  const ap_entry *entry = entry_of(arguments[0]);
  mp_obj_t function = arguments[3];
  ap_server server = {serve, &function, memory_of(arguments[2], entry->row_bytes), entry->row_bytes, NULL};
  if (count > 4) server.cursor = (uint32_t *)(void *)memory_of(arguments[4], AP_CURSOR_WORDS * sizeof(uint32_t));
  AP_BORROW(arena, arguments[1], entry);
  return MP_OBJ_NEW_SMALL_INT(ap_bridge_invoke(entry, entry->image, arena, &server));
}
static MP_DEFINE_CONST_FUN_OBJ_VAR_BETWEEN(invoke_object, 4, 5, invoke);

static const mp_rom_map_elem_t members[] = {
    {MP_ROM_QSTR(MP_QSTR___name__), MP_ROM_QSTR(AP_MODULE_NAME)},
    {MP_ROM_QSTR(MP_QSTR_image), MP_ROM_PTR(&image_object)},
    {MP_ROM_QSTR(MP_QSTR_misalignment), MP_ROM_PTR(&misalignment_object)},
    {MP_ROM_QSTR(MP_QSTR_reset), MP_ROM_PTR(&reset_object)},
    {MP_ROM_QSTR(MP_QSTR_invoke), MP_ROM_PTR(&invoke_object)},
};
static MP_DEFINE_CONST_DICT(globals, members);

extern const mp_obj_module_t ap_module;
const mp_obj_module_t ap_module = {.base = {&mp_type_module}, .globals = (mp_obj_dict_t *)&globals};

MP_REGISTER_MODULE(AP_MODULE_NAME, ap_module);
