/* The ways to combine two values, for kernels that take one as a parameter. */
#ifndef AP_OPERATION_H
#define AP_OPERATION_H

enum {
  AP_OPERATION_ADD,
  AP_OPERATION_SUB,
  AP_OPERATION_MUL,
  AP_OPERATION_DIV,
  AP_OPERATION_SQUARED_DIFFERENCE,
  AP_OPERATION_MAXIMUM,
  AP_OPERATION_MINIMUM,
  AP_OPERATION_PRELU,
  AP_OPERATION_FLOOR_DIV,
  AP_OPERATION_FLOOR_MOD
};

/* What a kernel returns for an integer divisor of zero. */
enum { AP_DIVISION_BY_ZERO = -2 };

#endif
