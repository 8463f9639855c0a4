/* Where an inference's cycles go on this board. */
#ifndef PROFILE_H
#define PROFILE_H

#include <stdint.h>

/* Runs one inference in steps, and prints each layer's cycles beside the planner's estimate. Returns 0 on success. */
int profile(uint8_t *arena);

#endif
