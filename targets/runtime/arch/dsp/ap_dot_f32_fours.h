/* The start of `add_four_rows`: takes inputs four at a time on the floating-point unit, if there is one. */
#ifndef AP_DOT_F32_FOURS_H
#define AP_DOT_F32_FOURS_H

#if defined(__ARM_FP)

/* VMLA takes three cycles, and VMUL and VADD one each if neither waits for the one before. All round alike. */
#define AP_ADD_TO(sum, product) "vadd.f32 %[" sum "], %[" sum "], " product "\n"
#define AP_TWO_ROWS(a, b)                                                                             \
  "vldmia %[w" a "]!, {s8-s11}\n vldmia %[w" b "]!, {s12-s15}\n"                                      \
  "vmul.f32 s8, s4, s8\n vmul.f32 s12, s4, s12\n" AP_ADD_TO("s" a, "s8") AP_ADD_TO("s" b, "s12")      \
  "vmul.f32 s9, s5, s9\n vmul.f32 s13, s5, s13\n" AP_ADD_TO("s" a, "s9") AP_ADD_TO("s" b, "s13")      \
  "vmul.f32 s10, s6, s10\n vmul.f32 s14, s6, s14\n" AP_ADD_TO("s" a, "s10") AP_ADD_TO("s" b, "s14")   \
  "vmul.f32 s11, s7, s11\n vmul.f32 s15, s7, s15\n" AP_ADD_TO("s" a, "s11") AP_ADD_TO("s" b, "s15")

#define AP_ADD_FOURS()                                                                                        \
  do {                                                                                                        \
    int32_t left = count >> 2;                                                                                \
    if (!left) break;                                                                                         \
    __asm__("1: vldmia %[input]!, {s4-s7}\n" AP_TWO_ROWS("0", "1") AP_TWO_ROWS("2", "3")                      \
            "subs %[left], #1\n bne 1b"                                                                       \
            : [s0] "+t"(s0), [s1] "+t"(s1), [s2] "+t"(s2), [s3] "+t"(s3), [input] "+r"(input), [w0] "+r"(w0), \
              [w1] "+r"(w1), [w2] "+r"(w2), [w3] "+r"(w3), [left] "+r"(left)                                  \
            :                                                                                                 \
            : "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "s12", "s13", "s14", "s15", "cc", "memory");  \
  } while (0)

#else
#define AP_ADD_FOURS() (void)0
#endif

#endif
