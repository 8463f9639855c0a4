/* In plain C, `add_four_rows` takes every input singly. */
#ifndef AP_DOT_F32_FOURS_H
#define AP_DOT_F32_FOURS_H

#define AP_ADD_FOURS() (void)0

#endif
