/* SignalEnergy: the squared magnitudes of bins `first` up to `end` of an int16 spectrum. The others are 0. */
#ifndef AP_ENERGY_H
#define AP_ENERGY_H

#include "ap_runtime.h"

typedef struct {
  int32_t first, end, count;
} ap_energy_params;

int ap_energy(const ap_call *call);

#endif
