/* The product of int8 weights with a vector of floats, as dynamic-range models have it.
 *
 * The vector is rounded to 16 bits, in steps of its largest magnitude over `levels`, so the products are integers. The
 * compiler chooses `levels` so that no sum passes 32 bits. A vector that is not all finite gives no finite product.
 */
#ifndef AP_MATRIX_H
#define AP_MATRIX_H

#include "ap_runtime.h"

typedef struct {
  int32_t rows, stride;
  ap_constant weights; /* int8_t[rows][stride] */
  ap_constant scales;  /* float[rows], or one for all if scale_step is 0 */
  int32_t scale_step;
  float low, high; /* the limits of a result */
} ap_matrix;

/* `count` values, each of which stands for itself times `step`. They meet the weights from `offset` in each row. */
typedef struct {
  int16_t *values;
  int32_t count, offset;
  float step;
} ap_rounded;

/* Magnitudes are compared by their bits. A peak starts as this one, whose inverse times any `levels` is finite. */
enum { AP_LEAST_PEAK = 0x0D000000 };

/* The larger of `peak` and the bits of the largest magnitude. */
uint32_t ap_peak(const float *values, int32_t count, uint32_t peak);

/* Sets the vector's step, and returns its inverse. */
float ap_choose_step(ap_rounded *vector, uint32_t peak, float levels);

void ap_round_run(int16_t *to, const float *from, int32_t count, float inverse_step);

/* All three, for a vector that is one run. */
void ap_round_vector(ap_rounded *vector, const float *from, float levels);

/* results[row] = starts[row] + the product, within the limits. The two may be the same, and NULL starts are zeros. */
void ap_add_product(const ap_call *call, const ap_matrix *matrix, const ap_rounded *vector, const float *starts,
                    float *results);

#endif
