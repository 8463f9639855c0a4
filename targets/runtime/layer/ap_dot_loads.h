/* Runs of integers of any of three types. */
#ifndef AP_DOT_LOADS_H
#define AP_DOT_LOADS_H

#include <stdint.h>

typedef enum { AP_S8, AP_U8, AP_S16 } ap_input_type;

/* Such a function is written once, and compiled for each constant type or count that it is given. */
#if defined(__GNUC__) && defined(__OPTIMIZE__)
#define AP_SPECIALISED static inline __attribute__((always_inline))
#else
#define AP_SPECIALISED static inline
#endif

/* For a function with one caller, whose frame it shares at any level of optimisation. */
#if defined(__GNUC__)
#define AP_INLINED static inline __attribute__((always_inline))
#else
#define AP_INLINED static inline
#endif

AP_SPECIALISED const void *advance(ap_input_type type, const void *input, int32_t count) {
  return (const uint8_t *)input + (type == AP_S16 ? 2 * count : count);
}

#endif
