/* Without vectors, `blend_int8` takes every channel singly. */
#ifndef AP_RESIZE_FIXED_LOOPS_H
#define AP_RESIZE_FIXED_LOOPS_H

#define AP_BLEND_FOURS() (void)0

#endif
