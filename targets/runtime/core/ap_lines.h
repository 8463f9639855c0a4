/* The walk of a kernel that works along the last axis. Its parameters start with an `ap_lines`.
 *
 * A kernel writes a line from its start, and only once it needs no input but those from that element on.
 */
#ifndef AP_LINES_H
#define AP_LINES_H

#include "ap_map.h"

typedef struct {
  int32_t count; /* lines in a row */
  int32_t depth; /* elements in a line */
  int32_t in_bytes, out_bytes;
} ap_lines;

int ap_map_lines(const ap_call *call, ap_map_row *line);

#endif
