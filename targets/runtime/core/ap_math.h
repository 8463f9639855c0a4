/* Functions of floats. */
#include <math.h>
