/* SignalRfft and SignalIrfft. A real frame of 2n samples is transformed as n complex points, in the output itself. */
#ifndef AP_FFT_H
#define AP_FFT_H

#include "ap_runtime.h"

typedef struct {
  int32_t frames;
  int32_t samples; /* of each input frame; a forward transform pads it with zeros */
  int32_t points, is_inverse;
  ap_constant radices; /* uint8_t[]: of each stage in turn */
  ap_constant places;  /* uint16_t[points]: where each point must be before the first stage */
  ap_constant turns;   /* steps of 1/points round the unit circle */
  ap_constant splits;  /* the points/2 turns that part the even samples' spectrum from the odd ones' */
} ap_fft;

#endif
