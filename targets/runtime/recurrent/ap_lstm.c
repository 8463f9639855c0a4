#include "ap_lstm.h"

#include "ap_dot.h"
#include "ap_packed.h"
#include "ap_sigmoid16.h"

typedef struct {
  uint32_t sums[AP_GATES];
} ap_gates;

/* In the form that compilers turn into one SSAT. */
static inline int32_t saturate(int32_t value) {
  value = value < INT16_MIN ? INT16_MIN : value;
  return value > INT16_MAX ? INT16_MAX : value;
}

static inline int32_t scaled(int32_t value, const int32_t scale[2]) {
  return ap_rescale_sum(value, scale[0], scale[1]);
}

static inline int32_t scaled_wide(uint64_t value, const int32_t scale[2]) {
  return ap_rescale_wide(value, scale[0], scale[1]);
}

/* A gate's input, in the steps that ap_sigmoid16 takes. */
static inline int32_t gate_input(int32_t from_input, int32_t from_hidden) {
  return 3 * saturate(saturate(from_input) + saturate(from_hidden));
}

/* Updates a cell, and returns its hidden value before the zero point and limits. */
static int32_t update(const ap_lstm_params *p, const uint16_t *table, const int32_t gates[AP_GATES], int16_t *cell) {
  const int32_t kept = scaled(ap_sigmoid16(table, gates[AP_FORGET_GATE]) * *cell, p->forget_scale);
  const int32_t news = ap_sigmoid16(table, gates[AP_INPUT_GATE]) * ap_tanh16(table, gates[AP_CELL_GATE]);
  const int32_t sum = ap_clamp(saturate(kept) + saturate(scaled(news, p->update_scale)), p->cell_low, p->cell_high);
  const int32_t squashed = ap_tanh16(table, (sum * p->cell_multiplier + (1 << p->cell_shift >> 1)) >> p->cell_shift);
  *cell = (int16_t)sum;
  return scaled(squashed * ap_sigmoid16(table, gates[AP_OUTPUT_GATE]), p->hidden_scale);
}

/* Takes `count` cells a step on, from their gates' sums over the input and over the hidden values. */
#include "ap_lstm_loops.h"

int ap_lstm_s8(const ap_call *call) {
  const ap_lstm_params *p = call->params;
  const ap_lstm_layer *layer = &p->layer;
  const int32_t all_rows = layer->cells * AP_GATES;
  const int8_t *input_weights = ap_data(call, layer->input_weights);
  const int8_t *recurrent_weights = ap_data(call, layer->recurrent_weights);
  for (int32_t unit = call->first; unit < call->end; unit++) {
    const ap_lstm_rows rows = ap_lstm_rows_of(call, layer, unit);
    const ap_gates *start = ap_data(call, layer->bias);
    for (int32_t first = 0; first < all_rows; first += AP_DOT_ROWS) {
      const int32_t count = all_rows - first < AP_DOT_ROWS ? all_rows - first : AP_DOT_ROWS;
      const ap_dot_shape across_input = {count, layer->depth, layer->depth, 0};
      const ap_dot_shape across_hidden = {count, layer->cells, layer->cells, 0};
      uint32_t direct[AP_DOT_ROWS], recurrent[AP_DOT_ROWS];
      for (int32_t row = 0; row < count; row += AP_GATES, start += 2) {
        *(ap_gates *)(direct + row) = start[0], *(ap_gates *)(recurrent + row) = start[1];
      }
      ap_dot_s8(direct, rows.input, input_weights + first * layer->depth, &across_input);
      ap_dot_s8(recurrent, rows.hidden, recurrent_weights + first * layer->cells, &across_hidden);
      step_cells(p, ap_data(call, p->table), (int32_t *)direct, (int32_t *)recurrent, count / AP_GATES,
                 (int16_t *)rows.cell + first / AP_GATES, (int8_t *)rows.output + first / AP_GATES);
    }
    ap_copy_bytes(rows.hidden, rows.output, (size_t)layer->cells);
  }
  return 0;
}

int ap_lstm_s16(const ap_call *call) {
  const ap_lstm_params *p = call->params;
  const ap_lstm_layer *layer = &p->layer;
  const int8_t *input_weights = ap_data(call, layer->input_weights);
  const int8_t *recurrent_weights = ap_data(call, layer->recurrent_weights);
  const uint64_t *bias = ap_data(call, layer->bias);
  const ap_dot_shape across_input = {AP_GATES, layer->depth, layer->depth, 0};
  const ap_dot_shape across_hidden = {AP_GATES, layer->cells, layer->cells, 0};
  for (int32_t unit = call->first; unit < call->end; unit++) {
    const ap_lstm_rows rows = ap_lstm_rows_of(call, layer, unit);
    int16_t *output = rows.output, *cell = rows.cell;
    for (int32_t row = 0; row < layer->cells * AP_GATES; row += AP_GATES) {
      int64_t direct[AP_GATES] = {0}, recurrent[AP_GATES] = {0};
      int32_t gates[AP_GATES];
      ap_dot_s16_wide(direct, rows.input, input_weights + row * layer->depth, &across_input);
      ap_dot_s16_wide(recurrent, rows.hidden, recurrent_weights + row * layer->cells, &across_hidden);
      for (int gate = 0; gate < AP_GATES; gate++) {
        const uint64_t biased = (uint64_t)direct[gate] + bias[row + gate];
        gates[gate] = gate_input(scaled_wide(biased, p->input_scales + 2 * gate),
                                 scaled_wide((uint64_t)recurrent[gate], p->recurrent_scales + 2 * gate));
      }
      *output++ = (int16_t)saturate(update(p, ap_data(call, p->table), gates, cell++));
    }
    ap_copy_bytes(rows.hidden, rows.output, (size_t)layer->cells * sizeof(int16_t));
  }
  return 0;
}
