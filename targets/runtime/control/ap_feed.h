/* Pulls rows of the first input from the user's function. It has no parameters. */
#ifndef AP_FEED_H
#define AP_FEED_H

#include "ap_runtime.h"

int ap_feed(const ap_call *call);

#endif
