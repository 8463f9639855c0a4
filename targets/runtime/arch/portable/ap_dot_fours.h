/* Plain C takes no inputs four at a time. */
#ifndef AP_DOT_FOURS_H
#define AP_DOT_FOURS_H

#define add_fours(type, sums, input, weights, shape) 0

#endif
