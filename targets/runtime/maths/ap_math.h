/* Functions of floats. The C library's would bring `errno` and its data into RAM.
 *
 * Rounding, remainders and square roots are exact. The rest are within 4 units in the last place, and erfc within 8.
 * Zeros, infinities and NaN are treated as the C standard asks.
 */
#ifndef AP_MATH_H
#define AP_MATH_H

float ap_ceilf(float x);
float ap_cosf(float x);
float ap_erfcf(float x);
float ap_expf(float x);
float ap_expm1f(float x);
float ap_floorf(float x);
float ap_fmodf(float x, float y);
float ap_logf(float x);
float ap_nearbyintf(float x);
float ap_powf(float x, float y);
float ap_sinf(float x);
float ap_sqrtf(float x);
float ap_tanhf(float x);

#endif
