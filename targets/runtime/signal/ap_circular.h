/* CIRCULAR_BUFFER: shifts the input into its slots, and lets only every `cycles_max`th inference go on. */
#ifndef AP_CIRCULAR_H
#define AP_CIRCULAR_H

#include "ap_runtime.h"

/* What an inference returns when it ends here. The number is TFLite Micro's kTfLiteAbort. */
enum { AP_NOT_READY = 15 };

typedef struct {
  uint32_t kept_bytes, new_bytes;
  int32_t cycles_max;
} ap_circular_params;

int ap_circular(const ap_call *call);

#endif
