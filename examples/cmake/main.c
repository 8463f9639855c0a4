/* Runs the model on a file of raw input bytes, and prints its scores and the best class. */
#include <stdio.h>

#include "model.h"

static uint8_t arena[MODEL_ARENA_SIZE] __attribute__((aligned(MODEL_ARENA_ALIGNMENT)));

int main(int count, char **arguments) {
  model_init(arena);
  FILE *file = count == 2 ? fopen(arguments[1], "rb") : NULL;
  if (!file || fread(model_input_0(arena), MODEL_INPUT_0_SIZE, 1, file) != 1) {
    fprintf(stderr, "give a file of %d bytes\n", MODEL_INPUT_0_SIZE);
    return 2;
  }
  fclose(file);
  if (model_invoke(arena)) return 1;

  const int8_t *scores = model_output_0(arena);
  int best = 0;
  for (int i = 0; i < MODEL_OUTPUT_0_ELEMENTS; i++) {
    printf("%d ", scores[i]);
    if (scores[i] > scores[best]) best = i;
  }
  printf("\nclass %d\n", best);
  return 0;
}
