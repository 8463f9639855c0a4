/* Names the gesture in one recording. */
#include "board.h"
#include "model.h"

extern const uint8_t sample[];

__attribute__((section(".arena"), aligned(MODEL_ARENA_ALIGNMENT))) static uint8_t arena[MODEL_ARENA_SIZE];

static const char *const GESTURES[MODEL_OUTPUT_0_ELEMENTS] = {"rest", "shake", "circle", "tap"};

/* Stands in for the sensor, which gives x, y and z in turn: the order that --channels-last takes. */
static float next_reading(void) {
  static const uint8_t *next = sample;
  float reading;
  __builtin_memcpy(&reading, next, sizeof reading);
  next += sizeof reading;
  return reading;
}

static int8_t quantized(float reading) {
  const float steps = reading / MODEL_INPUT_0_SCALE + MODEL_INPUT_0_ZERO_POINT;
  if (steps <= INT8_MIN) return INT8_MIN;
  if (steps >= INT8_MAX) return INT8_MAX;
  return (int8_t)(steps < 0 ? steps - 0.5f : steps + 0.5f);
}

int main(void) {
  model_init(arena);
  int8_t *input = model_input_0(arena);
  for (unsigned i = 0; i < MODEL_INPUT_0_ELEMENTS; i++) input[i] = quantized(next_reading());
  if (model_invoke(arena)) {
    print("inference failed\n");
    return 1;
  }

  const int8_t *scores = model_output_0(arena);
  unsigned best = 0;
  for (unsigned i = 1; i < MODEL_OUTPUT_0_ELEMENTS; i++) {
    if (scores[i] > scores[best]) best = i;
  }
  print(GESTURES[best]);
  print(", in an arena of ");
  print_number(MODEL_ARENA_SIZE);
  print(" bytes\n");
  return 0;
}
