#include "ap_svdf.h"

#include "ap_dot.h"
#include "ap_dot_loads.h"
#include "ap_fixed_point.h"

/* Each of these moves a filter's memory down by one, puts `newest` last, and returns its weighted sum. */

#if AP_CPU_CORTEX_M55

#define AP_REMEMBER(name, type, bits, letter)                                                                    \
  static inline uint32_t name(type *memory, const type *weights, int32_t count, type newest) {                   \
    type *const last = memory + count - 1;                                                                       \
    const type *older = memory + 1;                                                                              \
    uint32_t sum = (uint32_t)(newest * weights[count - 1]);                                                      \
    __asm__ volatile("wlstp." #bits " lr, %[count], 2f\n"                                                        \
                     "1: vldr" letter "." #bits " q0, [%[older]], #16\n"                                         \
                     "vldr" letter "." #bits " q1, [%[weights]], #16\n"                                          \
                     "vstr" letter "." #bits " q0, [%[memory]], #16\n"                                           \
                     "vmlava.s" #bits " %[sum], q0, q1\n letp lr, 1b\n 2:"                                       \
                     : [sum] "+&Te"(sum), [older] "+&r"(older), [weights] "+&r"(weights), [memory] "+&r"(memory) \
                     : [count] "r"(count - 1)                                                                    \
                     : "lr", "q0", "q1", "memory");                                                              \
    *last = newest;                                                                                              \
    return sum;                                                                                                  \
  }

AP_REMEMBER(remember_8, int8_t, 8, "b")
AP_REMEMBER(remember_16, int16_t, 16, "h")

#else

static uint32_t remember_8(int8_t *memory, const int8_t *weights, int32_t count, int8_t newest) {
  uint32_t sum = 0;
  for (const int8_t *last = memory + count - 1; memory != last; memory++) {
    const int8_t value = memory[1];
    sum += (uint32_t)(value * *weights++);
    *memory = value;
  }
  *memory = newest;
  return sum + (uint32_t)(newest * *weights);
}

static uint32_t remember_16(int16_t *memory, const int16_t *weights, int32_t count, int16_t newest) {
  const int16_t *last = memory + count - 1;
  uint32_t sum = 0;
#if AP_CPU_CORTEX_M4
  for (int32_t left = (count - 1) >> 1; left > 0; left--, memory += 2, weights += 2) {
    const uint32_t values = load_four(memory + 1), factors = load_four(weights);
    __builtin_memcpy(memory, &values, sizeof values);
    __asm__("smlad %0, %1, %2, %0" : "+r"(sum) : "r"(values), "r"(factors));
  }
#endif
  for (; memory != last; memory++) {
    const int16_t value = memory[1];
    sum += (uint32_t)(value * *weights++);
    *memory = value;
  }
  *memory = newest;
  return sum + (uint32_t)(newest * *weights);
}

#endif

static uint32_t remember(const ap_svdf_params *p, void *state, const void *weights, int32_t filter, uint32_t feature) {
  const int32_t count = p->layer.memory, at = filter * count;
  const int32_t value = ap_rescale_sum((int32_t)feature, p->feature_scale[0], p->feature_scale[1]);
  if (p->state_bytes == 1) {
    const int8_t newest = (int8_t)(ap_clamp(value, INT8_MIN, INT8_MAX) + p->state_zero);
    return remember_8((int8_t *)state + at, (const int8_t *)weights + at, count, newest);
  }
  const int16_t newest = (int16_t)(ap_clamp(value, INT16_MIN, INT16_MAX) + p->state_zero);
  return remember_16((int16_t *)state + at, (const int16_t *)weights + at, count, newest);
}

int ap_svdf(const ap_call *call) {
  const ap_svdf_params *p = call->params;
  const ap_svdf_layer *layer = &p->layer;
  const int8_t *feature_weights = ap_data(call, layer->feature_weights);
  const void *time_weights = ap_data(call, layer->time_weights);
  ap_dot_shape shape = {0, layer->depth, layer->depth, p->input_zero};
  for (int32_t unit = call->first; unit < call->end; unit++) {
    const int8_t *input = ap_row(call, AP_SVDF_INPUT, unit);
    const uint32_t *bias = ap_data(call, layer->bias);
    int8_t *output = ap_row(call, AP_SVDF_OUTPUT, unit);
    void *state = ap_row(call, AP_SVDF_STATE, unit);
    uint32_t sum = 0;
    for (int32_t first = 0, left = layer->rank; first < layer->filters; first += shape.rows) {
      uint32_t features[AP_DOT_ROWS] = {0};
      shape.rows = layer->filters - first < AP_DOT_ROWS ? layer->filters - first : AP_DOT_ROWS;
      ap_dot_s8(features, input, feature_weights + first * layer->depth, &shape);
      for (int32_t row = 0; row < shape.rows; row++) {
        sum += remember(p, state, time_weights, first + row, features[row]);
        if (--left > 0) continue;
        const int32_t value = ap_rescale_sum((int32_t)(sum + *bias++), p->output_scale[0], p->output_scale[1]);
        *output++ = (int8_t)(ap_clamp(value, INT8_MIN - p->output_zero, INT8_MAX - p->output_zero) + p->output_zero);
        sum = 0, left = layer->rank;
      }
    }
  }
  return 0;
}
