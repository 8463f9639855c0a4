/* Functions in Thumb assembly, which nothing that a build adds can disturb.
 *
 * A compiler puts canaries, tracing and profiling even into naked functions. So it is shown only a declaration, and the
 * code goes into a section of its own. The text is carried by a function that is never called, because there, unlike at
 * file scope, the assembler knows the processor's extensions even in link-time optimisation.
 *
 * A body follows the procedure call standard: it restores r4 to r11 and d8 to d15, and calls nothing. Inline assembly
 * in C functions must instead leave r7 and r9 alone, since a build may reserve them.
 */
#ifndef AP_ASSEMBLY_H
#define AP_ASSEMBLY_H

#define AP_QUOTED(...) #__VA_ARGS__
#define AP_TEXT(...) AP_QUOTED(__VA_ARGS__)

#if defined(AP_HOT_SECTION)
#define AP_SECTION(name) AP_HOT_SECTION
#else
#define AP_SECTION(name) ".text." AP_TEXT(name)
#endif

/* `void name parameters`. The name starts with `ap_` and is the only one in the runtime, as for any that is linked. */
#define AP_ASSEMBLY(name, parameters, body)                                          \
  __attribute__((visibility("hidden"))) void name parameters;                        \
  __attribute__((used, noinline)) static void name##_carrier(void) {                 \
    __asm__(".pushsection " AP_SECTION(name) ", \"ax\", %progbits\n"                  \
            ".syntax unified\n .balign 4\n"                                          \
            ".global " AP_TEXT(name) "\n .hidden " AP_TEXT(name) "\n"                \
            ".type " AP_TEXT(name) ", %function\n .thumb_func\n" AP_TEXT(name) ":\n" \
            AP_LANDING body "\n"                                                     \
            ".size " AP_TEXT(name) ", . - " AP_TEXT(name) "\n .popsection");         \
  }

/* The word so many bytes above the stack pointer. */
#define AP_SLOT(offset) "[sp, #" AP_TEXT(offset) "]"

/* What `push {r4-r11, lr}` takes. A fifth argument lies above it. */
#define AP_SAVED_BYTES 36

/* Stops the assembler unless the code between two labels has this size: one of the two moves would go backwards. */
#define AP_ASSERT_BYTES(from, to, bytes) \
  ".org " from " + (" bytes ")\n .org " to " + (" to " - " from ") - (" bytes ")\n"

/* AP_JUMP goes to the address in a slot. With branch protection only a move to PC may land on any instruction. */
#if defined(__ARM_FEATURE_BTI_DEFAULT)
#define AP_LANDING "bti\n"
#define AP_JUMP(slot, spare) "ldr " spare ", " slot "\n mov pc, " spare "\n"
#else
#define AP_LANDING ""
#define AP_JUMP(slot, spare) "ldr pc, " slot "\n"
#endif

#endif
