/* Plain C asks nothing of the build. */
#ifndef AP_ARCH_H
#define AP_ARCH_H

#define AP_ARCH_IS_PRESENT 1

#endif
