#include "profile.h"

#include "board.h"
#include "model.h"

static struct {
  uint32_t steps, cycles;
} spent[MODEL_LAYER_COUNT];

/* At the right of ten columns. */
static void print_column(uint32_t number) {
  for (uint32_t place = 1000000000; place > 1 && place > number; place /= 10) print(" ");
  print_number(number);
}

int profile(uint8_t *arena) {
  model_cursor cursor = MODEL_CURSOR_START;
  do {
    const uint32_t start = cycles();
    if (model_invoke_step(arena, &cursor)) return 1;
    const uint32_t end = cycles();
    const size_t layer = model_last_layer(&cursor);
    spent[layer].steps++;
    spent[layer].cycles += end - start;
  } while (model_is_running(&cursor));

  print("\n     steps    cycles  estimate  layer\n");
  for (size_t layer = 0; layer < MODEL_LAYER_COUNT; layer++) {
    const model_layer_info *info = &model_layers[layer];
    print_column(spent[layer].steps);
    print_column(spent[layer].cycles);
    print_column(info->cycles);
    print("  ");
    print(info->kind);
    print(" ");
    print(info->name);
    print("\n");
  }
  return 0;
}
