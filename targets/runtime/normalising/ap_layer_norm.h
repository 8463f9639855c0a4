/* LAYER_NORM: each line less its mean, over its deviation, then times a gain and plus an offset for each element.
 *
 * On int8 the sums are exact integers and the rest is float, so the result is rounded once.
 */
#ifndef AP_LAYER_NORM_H
#define AP_LAYER_NORM_H

#include "ap_lines.h"

typedef struct {
  ap_lines lines;
  ap_constant terms; /* float[depth][2]: the gain and the offset; on int8, in stored values of the output */
  float epsilon;     /* added to the variance; on int8, in stored values of the input */
} ap_layer_norm_float_params;

typedef ap_layer_norm_float_params ap_layer_norm_int8_params;

int ap_layer_norm_float(const ap_call *call);
int ap_layer_norm_int8(const ap_call *call);

#endif
