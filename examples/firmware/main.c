/* Classifies one sample, and says how long that took, in all and in each layer. */
#include <string.h>

#include "board.h"
#include "model.h"
#include "profile.h"

extern const int8_t sample[], sample_end[];

__attribute__((section(".arena"), aligned(MODEL_ARENA_ALIGNMENT))) static uint8_t arena[MODEL_ARENA_SIZE];

int main(void) {
  if (sample_end - sample != MODEL_INPUT_0_SIZE) {
    print("the sample is not the size of the model's input\n");
    return 1;
  }
  model_init(arena);
  memcpy(model_input_0(arena), sample, MODEL_INPUT_0_SIZE);
  const uint32_t start = cycles();
  const int status = model_invoke(arena);
  const uint32_t spent = cycles() - start;
  if (status) {
    print("inference failed\n");
    return 1;
  }

  const int8_t *scores = model_output_0(arena);
  unsigned best = 0;
  for (unsigned i = 1; i < MODEL_OUTPUT_0_ELEMENTS; i++) {
    if (scores[i] > scores[best]) best = i;
  }
  float probability = (float)(scores[best] - MODEL_OUTPUT_0_ZERO_POINT) * MODEL_OUTPUT_0_SCALE;

  print("class ");
  print_number(best);
  print(" (");
  print_number(probability > 0 ? (unsigned)(100 * probability) : 0);
  print("%), in an arena of ");
  print_number(MODEL_ARENA_SIZE);
  print(" bytes\n");
  if (spent) {
    print_number(spent);
    print(" cycles\n");
  } else {
    print("this board has no cycle counter\n");
  }

  memcpy(model_input_0(arena), sample, MODEL_INPUT_0_SIZE);
  return profile(arena);
}
