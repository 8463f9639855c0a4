/* A filter's memory, with the DSP extension. */
#ifndef AP_SVDF_LOOPS_H
#define AP_SVDF_LOOPS_H

#include "ap_svdf_fours.h"

#endif
