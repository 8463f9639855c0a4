/* Without vectors there is no quicker way from floats to bytes. */
#ifndef AP_QUANTIZE_LOOPS_H
#define AP_QUANTIZE_LOOPS_H

#define quantize_bytes(p, in, out) 0

#endif
