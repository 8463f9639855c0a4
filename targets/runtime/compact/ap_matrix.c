#include "ap_matrix.h"

#include "ap_dot.h"
#include "ap_matrix_loops.h"

uint32_t ap_peak(const float *values, int32_t count, uint32_t peak) { return peak_of(values, count, peak); }

float ap_choose_step(ap_rounded *vector, uint32_t peak, float levels) {
  vector->step = ap_float_of(peak) / levels;
  return levels / ap_float_of(peak);
}

void ap_round_run(int16_t *to, const float *from, int32_t count, float inverse_step) {
  round_run(to, from, count, inverse_step);
}

void ap_round_vector(ap_rounded *vector, const float *from, float levels) {
  const float inverse_step = ap_choose_step(vector, peak_of(from, vector->count, AP_LEAST_PEAK), levels);
  round_run(vector->values, from, vector->count, inverse_step);
}

void ap_add_product(const ap_call *call, const ap_matrix *matrix, const ap_rounded *vector, const float *starts,
                    float *results) {
  const int8_t *weights = (const int8_t *)ap_data(call, matrix->weights) + vector->offset;
  const float *scales = ap_data(call, matrix->scales);
  ap_dot_shape shape = {0, vector->count, matrix->stride, 0};
  for (int32_t done = 0; done < matrix->rows; done += shape.rows) {
    uint32_t sums[AP_DOT_ROWS];
    shape.rows = matrix->rows - done < AP_DOT_ROWS ? matrix->rows - done : AP_DOT_ROWS;
    for (uint32_t *sum = sums; sum < sums + shape.rows; sum += 4) sum[0] = sum[1] = sum[2] = sum[3] = 0;
    ap_dot_s16(sums, vector->values, weights + done * shape.stride, &shape);
    scale_sums(matrix, sums, shape.rows, scales + done * matrix->scale_step, vector->step,
               starts ? starts + done : NULL, results + done);
  }
}
